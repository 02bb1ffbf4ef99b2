#!/bin/sh
# Makes the links to rota-compat, such as ../libexec/rota/pbs/qsub from its own folder.
# usage: link_commands.sh PROGRAM [STAMP]; under `meson install`, PROGRAM is from the prefix.
set -eu
cd "${MESON_INSTALL_DESTDIR_PREFIX:-.}"
links=$("$1" --links)
for link in $links; do
    path=$(dirname "$1")/../libexec/rota/$link
    mkdir -p "${path%/*}"
    ln -sfnr "$1" "$path"
done
[ $# -eq 1 ] || touch "$2"
