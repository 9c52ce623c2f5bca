#!/usr/bin/env bash
# Installs the programs that the integration tests drive: Debian's system-wide, and conda-forge's into the folder given.
set -euo pipefail
packages=(prometheus chromium chromium-driver slurm-wlm munge iproute2 g++ git)
if [ "$(dpkg-query -W -f '${db:Status-Status}\n' "${packages[@]}" 2>/dev/null | grep -cx installed)" -ne ${#packages[@]} ]; then
    sudo=$([ "$(id -u)" -eq 0 ] || echo sudo)
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${packages[@]}" >/dev/null
fi
command -v micromamba >/dev/null || { echo "The integration tests need micromamba on PATH. Install it first." >&2; exit 1; }
micromamba create --quiet --yes --prefix "$(realpath -m "$1")" --override-channels -c conda-forge \
    grpcurl docker-compose kubernetes-server kubernetes-client etcd
