// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* libc's ways of reading a path. Each takes control/detour.h's, and goes to the next library. */

/* These would turn the functions defined here into inline or renamed ones. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "control/detour.h"
#include "os/linker.h"

/* The constructor is because dlsym() is not safe in a signal handler; others may run before it. */
#define DEFINE_NEXT(name)                                                                          \
	static typeof(&(name)) next_##name(void)                                                   \
	{                                                                                          \
		return CACHED(libc_dlsym()(RTLD_NEXT, #name));                                     \
	}                                                                                          \
	static __attribute__((constructor)) void find_##name(void)                                 \
	{                                                                                          \
		next_##name();                                                                     \
	}

#define DETOUR(type, name, parameters, ...)                                                        \
	type name parameters;                                                                      \
	DEFINE_NEXT(name)                                                                          \
	type name parameters                                                                       \
	{                                                                                          \
		struct detour detour __attribute__((cleanup(detour_end)));                         \
                                                                                                   \
		path = detour_begin(&detour, path);                                                \
		return next_##name()(__VA_ARGS__);                                                 \
	}

#define MODE_AFTER(flags)                                                                          \
	({                                                                                         \
		va_list rest;                                                                      \
		mode_t mode = 0;                                                                   \
                                                                                                   \
		va_start(rest, flags);                                                             \
		if ((flags)&O_CREAT || ((flags)&O_TMPFILE) == O_TMPFILE)                           \
			mode = va_arg(rest, mode_t);                                               \
		va_end(rest);                                                                      \
		mode;                                                                              \
	})

/*
 * glob() calls none of these by name, unless it is given them. A caller that was built before glibc
 * 2.27 gives it no lstat(), and reaches today's version only because this one has none.
 */
#define GLOB(bits)                                                                                 \
	DEFINE_NEXT(glob##bits)                                                                    \
	int glob##bits(const char *pattern, int flags, int (*failed)(const char *, int),           \
		       glob##bits##_t *found)                                                      \
	{                                                                                          \
		if (flags & GLOB_ALTDIRFUNC &&                                                     \
		    !imports_version(__builtin_return_address(0), "GLIBC_2.27"))                   \
			found->gl_lstat = found->gl_stat;                                          \
		if (!(flags & GLOB_ALTDIRFUNC) && is_in_rdma_sysfs(pattern)) {                     \
			flags |= GLOB_ALTDIRFUNC;                                                  \
			found->gl_opendir = (void *)opendir;                                       \
			found->gl_readdir = (void *)readdir##bits;                                 \
			found->gl_closedir = (void *)closedir;                                     \
			found->gl_stat = stat##bits;                                               \
			found->gl_lstat = lstat##bits;                                             \
		}                                                                                  \
		return next_glob##bits()(pattern, flags, failed, found);                           \
	}

/* clang-format off */
/* Those that have a twin for large files. __xstat() is stat() as built before glibc 2.33. */
#define TWINS(bits) \
	DETOUR(int, open##bits, (const char *path, int flags, ...), path, flags, MODE_AFTER(flags)) \
	DETOUR(int, openat##bits, (int at, const char *path, int flags, ...), \
	       at, path, flags, MODE_AFTER(flags)) \
	DETOUR(int, __open##bits##_2, (const char *path, int flags), path, flags) \
	DETOUR(int, __openat##bits##_2, (int at, const char *path, int flags), at, path, flags) \
	DETOUR(FILE *, fopen##bits, (const char *path, const char *mode), path, mode) \
	DETOUR(FILE *, freopen##bits, (const char *path, const char *mode, FILE *stream), \
	       path, mode, stream) \
	DETOUR(int, stat##bits, (const char *path, struct stat##bits *file), path, file) \
	DETOUR(int, lstat##bits, (const char *path, struct stat##bits *file), path, file) \
	DETOUR(int, fstatat##bits, (int at, const char *path, struct stat##bits *file, int flags), \
	       at, path, file, flags) \
	DETOUR(int, scandir##bits, \
	       (const char *path, struct dirent##bits ***list, \
		int (*keep)(const struct dirent##bits *), \
		int (*order)(const struct dirent##bits **, const struct dirent##bits **)), \
	       path, list, keep, order) \
	DETOUR(int, __xstat##bits, (int version, const char *path, struct stat##bits *file), \
	       version, path, file) \
	DETOUR(int, __lxstat##bits, (int version, const char *path, struct stat##bits *file), \
	       version, path, file) \
	GLOB(bits)

TWINS()
TWINS(64)
DETOUR(DIR *, opendir, (const char *path), path)
DETOUR(int, chdir, (const char *path), path)
DETOUR(int, statx, (int at, const char *path, int flags, unsigned int mask, struct statx *file),
       at, path, flags, mask, file)
DETOUR(int, access, (const char *path, int mode), path, mode)
DETOUR(int, eaccess, (const char *path, int mode), path, mode)
DETOUR(int, euidaccess, (const char *path, int mode), path, mode)
DETOUR(int, faccessat, (int at, const char *path, int mode, int flags), at, path, mode, flags)
DETOUR(ssize_t, readlink, (const char *path, char *text, size_t size), path, text, size)
DETOUR(ssize_t, readlinkat, (int at, const char *path, char *text, size_t size),
       at, path, text, size)
DETOUR(ssize_t, getxattr, (const char *path, const char *name, void *value, size_t size),
       path, name, value, size)
DETOUR(ssize_t, lgetxattr, (const char *path, const char *name, void *value, size_t size),
       path, name, value, size)
DETOUR(ssize_t, llistxattr, (const char *path, char *names, size_t size), path, names, size)
/* clang-format on */
