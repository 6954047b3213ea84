#!/bin/sh
# Stands in for `python3 -m pip`. It notes each requirement in the file `asked`, and makes empty files
# where the packages have their libraries. TEST_PIP makes it misbehave.
[ "$TEST_PIP" != absent ] || { echo "No module named pip" >&2; exit 1; }
for argument; do
    [ "$requirement" != --target ] || target=$argument
    requirement=$argument
done
[ -n "$target" ] || exit 0
echo "$requirement" | tee -a asked

release=${requirement#*==}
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
case $requirement in *cublas*)
    cd "$lib" && touch "libcublas.so.$major" "libnvJitLink.so.$major" libcusparse.so.12 \
        "libcusolver.so.$((major - 1))" "libcufft.so.$((major - 1))"
esac
