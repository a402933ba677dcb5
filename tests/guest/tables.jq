# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Input: bpftool's dump of xr_rdma_ports and of xr_rdma_gids, then `xroce gid --json`.
# Output: a "map" and a "listing" line for each GID of $device, for comparing with sysfs.

def hex: [(. / 16 | floor), . % 16] | map("0123456789abcdef"[.:. + 1]) | add;
def groups: [range(0; 16; 2) as $i | (.[$i] | hex) + (.[$i + 1] | hex)] | join(":");

(.[0][].formatted | select(.value.device_name == $device) | .key.device) as $number
| (.[1] | map(.formatted | select(.key.device == $number)) | sort_by(.key.index)[]
   | "map \(.key.index) \(.value.gid.raw | groups) \(.value.type[-1:]) \(.value.ifindex)"
     + " \(.value.smac | map(hex) | join(":")) \(.value.vlan)"),
  (.[2][] | "listing \(.index) \(.type[-1:]) \(.ifindex) \(.mac) \(.vlan // 65535)")
