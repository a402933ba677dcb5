// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Calls glob() as GNU make 4.2 does when it is built before glibc 2.27: with no gl_lstat. */
#include <dirent.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>

#ifdef __x86_64__
__asm__(".symver glob, glob@GLIBC_2.2.5");
#endif

int main(void)
{
	glob_t found = { .gl_opendir = (void *)opendir,
			 .gl_readdir = (void *)readdir,
			 .gl_closedir = (void *)closedir,
			 .gl_stat = stat };

	if (glob("/etc/passwd", GLOB_ALTDIRFUNC, NULL, &found))
		return 1;
	puts(found.gl_pathv[0]);
	globfree(&found);
	return 0;
}
