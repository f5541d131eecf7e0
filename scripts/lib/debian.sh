# shellcheck shell=bash
# Installs the Debian packages that are missing, and says so.

# need_packages NAME...
need_packages() {
  if ! has_command dpkg-query; then
    say "This is not a Debian system. If a step fails, install your equivalents of: $*"
    return
  fi

  local package missing=()
  for package; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  if (($(id -u) != 0)); then
    has_command sudo ||
      die "packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}"
    apt=(sudo "${apt[@]}")
  fi
  say "Installing Debian packages: ${missing[*]}"
  # One unreachable source fails the update, though the others may have all that we need.
  quietly "${apt[@]}" update || say "Could not refresh every package list; trying with those at hand"
  quietly "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" ||
    die "could not install ${missing[*]}; apt's messages are above"
}

# The tests start an sshd of their own. Debian would also start one for the whole network, but for this file.
need_sshd() {
  local marker=/etc/ssh/sshd_not_to_be_run as_root=()
  if [[ ! -x /usr/sbin/sshd ]] && has_command dpkg-query; then
    say "Creating $marker, so that installing openssh-server starts no service"
    (($(id -u) == 0)) || as_root=(sudo)
    "${as_root[@]}" install -D --mode=644 /dev/null "$marker" || die "could not create $marker"
  fi
  need_packages openssh-server
}

need_compiler() {
  need_packages g++ cmake ninja-build
}
