"""Numba's compiler, without the steps that kernels do not need, which take most of its time.

Numba optimises every helper twice and makes machine code of it, and then does so again in each
caller. Here a helper stays as LLVM's intermediate code, and the whole kernel is optimised once.
Kernels count no references, so their variables need no deleting either.
"""

from types import SimpleNamespace
from typing import Any, ClassVar

from numba.core import typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase
from numba.core.compiler_machinery import PassManager

_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.GenericRewrites,
    untyped_passes.DeadBranchPrune,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    _linking_libraries: list[Any]

    def add_linking_library(self, library: Any) -> None:
        """With its own helpers. Each must follow all its callers, or the linker would drop it."""
        library._ensure_finalized()
        added = [library, *library._linking_libraries]
        self._linking_libraries = [each for each in self._linking_libraries if each not in added]
        self._linking_libraries += added

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _HelperLibrary(_KernelLibrary):
    """Can be linked into a kernel, and has no machine code for Python to call."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")
        super().add_ir_module(module)

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _TypingContext:
    """Numba's, but each kind of call in a kernel is resolved once, and not again and again."""

    signatures: ClassVar[dict[Any, Any]] = {}

    def __init__(self, inner: Any) -> None:
        self._inner = inner

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        key = function, *arguments, *dict(keywords).items()
        if self.signatures.get(key) is None:
            self.signatures[key] = self._inner.resolve_function_type(function, arguments, keywords)
        return self.signatures[key]


class Pipeline(CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        state, passes = self.state, PassManager("nopython")
        kind = _HelperLibrary if state.flags.no_cpython_wrapper else _KernelLibrary
        if kind is _KernelLibrary:  # other code may since have compiled `min` with other options
            _TypingContext.signatures.clear()
        state.typingctx = _TypingContext(state.typingctx)
        state.library = kind(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        for step in _PASSES:
            passes.add_pass(step)
        passes.finalize()
        return [passes]
