#!/bin/sh
# Stands in for `python3 -m pip`. It notes the requirements in the file `asked`, and makes empty files
# where the packages have their libraries. TEST_PIP makes it misbehave.
[ "$TEST_PIP" != absent ] || { echo "No module named pip" >&2; exit 1; }
while [ "$1" != --target ]; do
    [ $# != 0 ] || exit 0
    shift
done
target=$2
shift 2
echo "$*" | tee -a asked

release=${1#*==}
release=${release%.*}
major=${release%.*}
lib=$target/nvidia/cu$major/lib
mkdir -p "$lib" "$target/cuda_toolkit-$release.1.dist-info"
touch "$lib/libnvrtc.so.$major" "$TMPDIR/download"
case $TEST_PIP in
fails) echo "ERROR: the network is down" >&2; exit 1 ;;
forgets) exit 0 ;;
is-killed) kill -KILL $PPID; exit 1 ;;
waits) echo waiting; read -r line ;;
esac
case $2 in nvidia-nccl-cu$major==*)
    mkdir -p "$target/nvidia/nccl/lib" "$target/nvidia_nccl_cu$major-2.28.9.dist-info"
    touch "$target/nvidia/nccl/lib/libnccl.so.2"
esac
case $1 in *cublas*)
    cd "$lib" && touch "libcublas.so.$major" "libnvJitLink.so.$major" libcusparse.so.12 \
        "libcusolver.so.$((major - 1))" "libcufft.so.$((major - 1))"
esac
