#!/bin/sh
# Finds pmb. A hook must succeed even where it is missing, or where pmb-ai still has that name.
PATH="$PATH:$HOME/.cargo/bin:$HOME/.local/bin"
if [ "$1" != hook ]; then
  exec pmb "$@" --plugin
fi
if ! pmb "$@" --plugin 2>/dev/null && [ "$2" = session-restore ]; then
  echo '{"systemMessage": "The pmb plugin cannot find the pmb program. Install it, then run: pmb warmup"}'
fi
exit 0
