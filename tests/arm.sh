#!/usr/bin/env bash
# Run Python on an emulated 64-bit Arm processor, with the knear of this folder: `make arm-check`.
# It needs Debian 12 on x86-64, and installs nothing outside the cache folder.
set -euo pipefail
cache=${XDG_CACHE_HOME:-$HOME/.cache}/knear/arm

extract() {  # Debian's packages for one architecture, with all that they need
    local folder=$cache/$1 options=(-qq -o "APT::Architecture=$1" -o "APT::Architectures=$1")
    options+=(-o "Dir::State=$folder/apt" -o "Dir::Cache=$folder/apt")
    options+=(-o "Dir::State::status=$folder/apt/status" -o "APT::Sandbox::User=$(id -un)")
    mkdir -p "$folder"/apt/{lists,archives}/partial
    touch "$folder/apt/status"
    apt-get "${options[@]}" update
    apt-get "${options[@]}" install --yes --download-only --no-install-recommends "${@:2}"
    find "$folder/apt/archives" -name '*.deb' -exec dpkg --extract {} "$folder" \;
}

if [[ ! -d $cache/wheels ]]; then
    extract amd64 qemu-user-static
    extract arm64 python3.11 libstdc++6 libgomp1
    "${PYTHON:-python3}" -m pip install -q --no-compile --upgrade --target "$cache/unpacking" \
        --python-version 3.11 --only-binary :all: --platform=manylinux{2014,_2_2{6,7,8}}_aarch64 \
        numba scipy joblib
    mv "$cache/unpacking" "$cache/wheels"
fi

# Under QEMU, LLVM would read the host's /proc/cpuinfo, so it is told the processor: a Graviton 2.
exec env -i HOME="$HOME" PYTHONHOME="$cache/arm64/usr" PYTHONPATH="$PWD/src:$PWD:$cache/wheels" \
    PYTHONPYCACHEPREFIX="$cache/bytecode" NUMBA_CACHE_DIR="$cache/kernels" \
    NUMBA_CPU_NAME=neoverse-n1 NUMBA_CPU_FEATURES=+neon,+fp-armv8,+dotprod \
    "$cache/amd64/usr/bin/qemu-aarch64-static" -cpu neoverse-n1 -L "$cache/arm64" \
    "$cache/arm64/usr/bin/python3.11" "$@"
