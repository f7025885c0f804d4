# shield_sysctls FOLDER: in this mount namespace, makes the sysctls of the whole machine read-only.
# The kubelet insists on setting six, and gets copies in FOLDER.
shield_sysctls() {
  local path
  for path in /proc/sys/{fs,kernel,vm}; do mount --bind -o ro "$path" "$path"; done
  for path in /proc/sys/{vm/{overcommit_memory,panic_on_oom},kernel/{panic,panic_on_oops,keys/root_max{keys,bytes}}}; do
    cat "$path" >"$1/${path##*/}"
    mount --bind "$1/${path##*/}" "$path"
  done
}
