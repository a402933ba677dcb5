/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Checks that hold for every interface. */
#include <fcntl.h>
#include <unistd.h>

#include "doctor/doctor.h"
#include "port/kernel.h"

#define UPDATE_KERNEL "apt-get install linux-image-$(dpkg --print-architecture) # and reboot"

static void check_kernel(struct examination *exam)
{
	struct kernel_version kernel = kernel_running();
	bool complete = true;

	if (!kernel_at_least(kernel, 6, 1)) {
		finding(exam, "kernel", RESULT_FAIL, "Linux %u.%u is older than 6.1", kernel.major,
			kernel.minor);
		remedy(exam, UPDATE_KERNEL);
		return;
	}
	for (const struct kernel_fix *fix = kernel_fixes; fix->name; fix++) {
		if (kernel_has_fix(kernel, fix))
			continue;
		complete = false;
		finding(exam, "kernel", fix->required ? RESULT_FAIL : RESULT_WARN,
			"Linux %u.%u.%u lacks %s, so %s", kernel.major, kernel.minor, kernel.patch,
			fix->name, fix->consequence);
		remedy(exam, UPDATE_KERNEL);
	}
	if (complete)
		finding(exam, "kernel", RESULT_OK, "Linux %u.%u.%u has the fixes that xroce needs",
			kernel.major, kernel.minor, kernel.patch);
}

static void check_taps(struct examination *exam)
{
	int fd = open("/dev/net/tun", O_RDWR | O_CLOEXEC);

	if (fd < 0) {
		finding(exam, "tap", RESULT_FAIL, "cannot open /dev/net/tun: %m");
		remedy(exam, "modprobe tun # and give a container /dev/net/tun");
		return;
	}
	close(fd);
	finding(exam, "tap", RESULT_OK, "/dev/net/tun opens");
}

void examine_host(struct examination *exam)
{
	check_kernel(exam);
	check_taps(exam);
}
