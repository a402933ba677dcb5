# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The guest is what the other files take it for.

@test "the guest runs the kernel that was asked for" {
	[[ $(uname -r) == "$XROCE_GUEST".* ]]
}
