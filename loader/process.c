/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "process.h"

void process_command(pid_t pid, char command[PROCESS_COMMAND_SIZE])
{
	ssize_t length = 0;
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/comm", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0) {
		length = read(fd, command, PROCESS_COMMAND_SIZE);
		close(fd);
	}
	command[length > 0 ? length - 1 : 0] = '\0';
}

pid_t process_parent(pid_t pid)
{
	char path[32], line[128];
	pid_t parent = 0;
	FILE *status;

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	status = fopen(path, "re");
	if (!status)
		return 0;
	while (!parent && fgets(line, sizeof(line), status))
		if (!strncmp(line, "PPid:", strlen("PPid:")))
			parent = (pid_t)strtol(line + strlen("PPid:"), NULL, 10);
	fclose(status);
	return parent;
}

/* glibc wraps the pidfd calls only from 2.36. */
int process_open(pid_t pid, const char *prefix)
{
	int process = (int)syscall(SYS_pidfd_open, pid, 0);
	char found[PROCESS_COMMAND_SIZE];

	process_command(pid, found);
	if (process < 0 || !strncmp(found, prefix, strlen(prefix)))
		return process;
	close(process);
	return -1;
}

int process_signal(int process, int signal)
{
	return (int)syscall(SYS_pidfd_send_signal, process, signal, NULL, 0);
}
