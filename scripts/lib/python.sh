# shellcheck shell=bash
# The Python environment in the cache.

readonly VENV=$CACHE/venv
readonly PYTHON=$VENV/bin/python

# Compiled modules stay out of the checkout.
export PYTHONPYCACHEPREFIX=$CACHE/pycache

create_venv() {
  python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    die "Python 3.11 or later is needed; python3 is $(python3 --version)"
  say "Creating a Python environment in $1"
  quietly python3 -m venv "$1"
}

install_requirements() (
  wanted=$ROOT/scripts/requirements/$1.txt
  installed=$VENV/installed-$1.txt
  cmp --silent "$wanted" "$installed" && exit
  lock_entry "$VENV"
  say "Installing Python packages: $(grep -v '^#' "$wanted" | xargs)"
  quietly "$PYTHON" -m pip install --requirement "$wanted" ||
    die "could not install the Python packages; pip's messages are above"
  cp "$wanted" "$installed"
)

# need_python [LIST...]: the environment, with the named lists of scripts/requirements.
need_python() {
  # An environment dies with the interpreter that it links to.
  if [[ -L $PYTHON && ! -e $PYTHON ]]; then
    rm -rf "$VENV"
  fi
  cache_entry_in_place "$VENV" create_venv || die "could not create a Python environment"
  local list
  for list; do
    install_requirements "$list"
  done
}

# run_module MODULE ARGUMENT...: runs a package of scripts/ or bench/. With -P, a folder of
# the same name in the working directory cannot stand in for it.
run_module() {
  PYTHONPATH=$ROOT/scripts:$ROOT/bench "$PYTHON" -P -m "$@"
}
