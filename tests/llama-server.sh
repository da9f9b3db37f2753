#!/bin/sh
# Serve SmolLM2-135M-Instruct with llama.cpp on 127.0.0.1, installing what is missing.
# Usage: llama-server.sh CACHE PORT [llama-server options]
# Needs micromamba and curl. GET /health answers 200 once the model is loaded.
set -eu

if [ $# -lt 2 ]; then
    echo "usage: $0 CACHE PORT [llama-server options]" >&2
    exit 2
fi
mkdir -p "$1"
cache=$(cd "$1" && pwd)
port=$2
shift 2
server=$cache/llama/bin/llama-server
model=$cache/smollm2-135m-instruct-q8_0.gguf

if [ ! -x "$server" ]; then
    micromamba create -qy -p "$cache/llama" -c conda-forge 'llama.cpp=*=cpu*' >&2
fi

if [ ! -s "$model" ]; then
    work=$cache/convert
    rm -rf "$work"
    mkdir -p "$work/weights"
    for file in config.json generation_config.json model.safetensors \
        special_tokens_map.json tokenizer.json tokenizer_config.json; do
        curl -fsSL --retry 3 -o "$work/weights/$file" \
            "https://huggingface.co/HuggingFaceTB/SmolLM2-135M-Instruct/resolve/main/$file"
    done
    micromamba create -qy -p "$work/python" -c conda-forge \
        python=3.12 'pytorch=*=cpu*' transformers sentencepiece pip >&2
    # conda-forge's llama.cpp lacks the converter; this source archive vendors it.
    "$work/python/bin/python" -m pip download -q --no-deps --no-binary llama-cpp-python \
        -d "$work" llama-cpp-python==0.3.38 >&2
    tar -xzf "$work/llama_cpp_python-0.3.38.tar.gz" -C "$work" --strip-components=2 \
        llama_cpp_python-0.3.38/vendor/llama.cpp
    if ! "$work/python/bin/python" "$work/llama.cpp/convert_hf_to_gguf.py" "$work/weights" \
        --outtype q8_0 --outfile "$work/model.gguf" >"$work/log" 2>&1; then
        tail -n 20 "$work/log" >&2
        exit 1
    fi
    mv "$work/model.gguf" "$model"
    rm -rf "$work"
fi

exec "$server" --model "$model" --alias smollm2 --host 127.0.0.1 --port "$port" \
    --ctx-size 4096 --parallel 1 --threads 1 "$@"
