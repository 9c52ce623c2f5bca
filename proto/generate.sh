#!/bin/sh
# Usage: generate.sh PYTHON FOLDER. Writes all that is generated from the .proto files into FOLDER.
set -eu
python=$1 out=$2 scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# The stubs live in trainer_client, so the files are given that import path.
"$python" -m grpc_tools.protoc -Itrainer_client/_proto=proto/rewardd/v1 \
    --python_out="$scratch" --pyi_out="$scratch" --grpc_python_out="$scratch" proto/rewardd/v1/*.proto
mkdir -p "$out"
cp "$scratch"/trainer_client/_proto/* "$out"
: >"$out/__init__.py"
# Stubs for these would take the names that gRPC's own packages register, so only their descriptors are written.
"$python" -m grpc_tools.protoc -Iproto --descriptor_set_out="$out/standard.binpb" \
    proto/grpc/health/v1/health.proto proto/grpc/reflection/v1alpha/reflection.proto
