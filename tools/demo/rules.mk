# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

.PHONY: demo

demo:
	tools/setup/install-packages build demo
	$(MAKE) -j$(shell nproc) all
	@BUILD=$(BUILD) tools/demo/run
