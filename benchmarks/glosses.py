"""Real text embeddings: WordNet's 117,659 definitions, by all-MiniLM-L6-v2.

`python -m benchmarks.glosses` makes them once, in some minutes, and keeps them in the user's cache
folder. It needs WordNet (Debian's `wordnet-base`), and downloads the model from Hugging Face.
"""

import os
from pathlib import Path

import numpy as np

MODEL = "Xenova/all-MiniLM-L6-v2"
WORDNET = Path(os.environ.get("WNSEARCHDIR", "/usr/share/wordnet"))
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "knear", "glosses.npy")
BATCH_TOKENS = 512  # a batch's activations then stay in the processor's cache


def definitions():
    """The text of each synset, up to its first example."""
    for part in "noun", "verb", "adj", "adv":
        for line in (WORDNET / f"data.{part}").read_text().splitlines():
            if not line.startswith(" "):  # the licence is indented
                yield line.partition(" | ")[2].partition('; "')[0].strip()


def embed(texts):
    """Unit vectors, in float32. Texts of one length share a batch, so nothing is padded."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = onnxruntime.InferenceSession(
        hf_hub_download(MODEL, "onnx/model_quantized.onnx"), options
    )
    tokens = [tokenizer.encode(text, padding=None).ids for text in texts]
    lengths = np.array([len(ids) for ids in tokens])
    vectors = np.empty((len(tokens), 384), np.float32)
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        for rows in np.array_split(alike, -(-len(alike) * length // BATCH_TOKENS)):
            ids = np.array([tokens[row] for row in rows])
            inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            vectors[rows] = model.run(None, inputs)[0].mean(axis=1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def glosses():
    """The vectors, or None if they have not been made."""
    return np.load(CACHE) if CACHE.exists() else None


if __name__ == "__main__":
    vectors = embed(definitions())
    CACHE.parent.mkdir(parents=True, exist_ok=True)
    np.save(CACHE, vectors)
    print(f"{len(vectors):,} glosses in {CACHE}")
