/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "cli/preload_list.h"
#include "cli/program.h"
#include "log.h"

static bool is_executable(const char *path, struct stat *file)
{
	return !stat(path, file) && S_ISREG(file->st_mode) && !access(path, X_OK);
}

static bool search_path(const char *name, char path[PATH_MAX], struct stat *file)
{
	const char *folder = strchr(name, '/') ? "" : getenv("PATH") ?: "/bin:/usr/bin";

	for (;; folder++) {
		const int length = strcspn(folder, ":");

		snprintf(path, PATH_MAX, "%.*s%s%s", length, folder, length ? "/" : "", name);
		if (is_executable(path, file))
			return true;
		folder += length;
		if (!*folder)
			return false;
	}
}

static bool needs_no_linker(Elf *elf)
{
	GElf_Phdr segment;
	GElf_Shdr header;
	int index = 0;

	for (; gelf_getphdr(elf, index, &segment); index++)
		if (segment.p_type == PT_INTERP)
			return false;
	/* The dynamic linker itself, which alone among these has versions. */
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_GNU_verdef)
			return false;
	return index;
}

static bool is_static(const char *path)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf *elf;
	bool result;

	if (fd < 0)
		return false;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	result = needs_no_linker(elf);
	elf_end(elf);
	close(fd);
	return result;
}

static bool gains_privileges(const char *path, const struct stat *file)
{
	return (file->st_mode & S_ISUID && file->st_uid != getuid()) ||
	       (file->st_mode & S_ISGID && file->st_gid != getgid()) ||
	       (getuid() && getxattr(path, "security.capability", NULL, 0) > 0);
}

void program_warn_if_unreached(const char *name)
{
	char path[PATH_MAX], library[PATH_MAX];
	struct stat file;

	if (!search_path(name, path, &file))
		return;
	if (is_static(path))
		notice("%s is linked statically, so it will find no device itself; link it against "
		       "the shared libibverbs",
		       name);
	else if (gains_privileges(path, &file) && !preload_list_find(library))
		notice("%s gains privileges, so it will ignore the preload and find no device; run "
		       "`sudo xroce preload on`, or put `xroce run` after sudo",
		       name);
}
