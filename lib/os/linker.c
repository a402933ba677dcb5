// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A sanitizer looks symbols up before it can run its checks or its own string functions, so this
 * file is built without the former and calls none of the latter.
 */
#include <gnu/libc-version.h>
#include <link.h>
#include <stddef.h>
#include <stdint.h>

#include "os/linker.h"

struct gnu_hash_table {
	uint32_t bucket_count;
	uint32_t first_symbol;
	uint32_t filter_words;
	uint32_t filter_shift;
	ElfW(Addr) filter[]; /* then the buckets, and a hash for each symbol */
};

static uint32_t gnu_hash(const char *name)
{
	uint32_t hash = 5381;

	while (*name)
		hash = 33 * hash + (unsigned char)*name++;
	return hash;
}

static bool is_same(const char *one, const char *other)
{
	for (; *one == *other; one++, other++)
		if (!*one)
			return true;
	return false;
}

static const void *table_of(const struct link_map *object, int tag)
{
	const ElfW(Dyn) *entry = object->l_ld;

	for (; entry->d_tag != tag; entry++)
		if (entry->d_tag == DT_NULL)
			return NULL;
	/* Where the dynamic section is read-only, it holds offsets. */
	return (void *)(entry->d_un.d_ptr +
			(entry->d_un.d_ptr < object->l_addr ? object->l_addr : 0));
}

static void *symbol_of(const struct link_map *object, const char *name)
{
	const struct gnu_hash_table *table = table_of(object, DT_GNU_HASH);
	const uint32_t *buckets = (const uint32_t *)&table->filter[table->filter_words];
	const uint32_t *hashes = &buckets[table->bucket_count];
	const ElfW(Sym) *symbols = table_of(object, DT_SYMTAB);
	const char *names = table_of(object, DT_STRTAB);

	for (uint32_t i = buckets[gnu_hash(name) % table->bucket_count]; i; i++) {
		if (is_same(names + symbols[i].st_name, name))
			return (void *)(object->l_addr + symbols[i].st_value);
		if (hashes[i - table->first_symbol] & 1) /* the bucket's last */
			break;
	}
	return NULL;
}

static const struct link_map *object_at(const void *address)
{
	Dl_info unused;
	void *object;

	return dladdr1(address, &unused, &object, RTLD_DL_LINKMAP) ? object : NULL;
}

void *symbol_beside(const void *address, const char *name)
{
	const struct link_map *object = object_at(address);

	return object ? symbol_of(object, name) : NULL;
}

static const void *linked_entry(const void *entry, size_t offset)
{
	return offset ? (const char *)entry + offset : NULL;
}

bool imports_version(const void *address, const char *version)
{
	const struct link_map *object = object_at(address);
	const ElfW(Verneed) *library = object ? table_of(object, DT_VERNEED) : NULL;
	const char *names = library ? table_of(object, DT_STRTAB) : NULL;

	for (; library; library = linked_entry(library, library->vn_next))
		for (const ElfW(Vernaux) *need = linked_entry(library, library->vn_aux); need;
		     need = linked_entry(need, need->vna_next))
			if (is_same(names + need->vna_name, version))
				return true;
	return false;
}

static void *symbol_of_libc(const char *name)
{
	return symbol_beside(gnu_get_libc_version(), name);
}

typeof(&dlsym) libc_dlsym(void)
{
	return CACHED(symbol_of_libc("dlsym"));
}

static void *find_next(const char *name)
{
	return libc_dlsym()(RTLD_NEXT, name) ?: symbol_of_libc(name);
}

typeof(&dlsym) next_dlsym(void)
{
	return CACHED(find_next("dlsym"));
}

typeof(&dlvsym) next_dlvsym(void)
{
	return CACHED(find_next("dlvsym"));
}
