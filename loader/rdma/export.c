// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include <bpf/bpf.h>
#include <rdma.skel.h>

#include "rdma/export.h"

static int ignore_record(void *context __attribute__((unused)), void *data __attribute__((unused)),
			 size_t size __attribute__((unused)))
{
	return 0;
}

static int subscribe(struct rdma_export *export)
{
	export->bpf = xr_rdma__open_and_load();
	if (!export->bpf)
		return -errno;
	export->changes = ring_buffer__new(export_fd(export), ignore_record, NULL, NULL);
	if (!export->changes)
		return -errno;
	return module_subscribe(&export->module, bpf_program__fd(export->bpf->progs.xr_rdma_store));
}

int export_open(struct rdma_export *export)
{
	int error = module_connect(&export->module) ?: subscribe(export);

	if (error)
		export_close(export);
	return error;
}

void export_close(struct rdma_export *export)
{
	module_disconnect(&export->module);
	ring_buffer__free(export->changes);
	xr_rdma__destroy(export->bpf);
	*export = (struct rdma_export){};
}

int export_fd(const struct rdma_export *export)
{
	return export->bpf ? bpf_map__fd(export->bpf->maps.xr_rdma_changes) : -1;
}

void export_acknowledge(struct rdma_export *export)
{
	if (export->changes)
		ring_buffer__consume(export->changes);
}

static bool lookup(const struct bpf_map *map, const struct xr_rdma_key *key, void *value)
{
	return !bpf_map_lookup_elem(bpf_map__fd(map), key, value);
}

/* Of several devices on one netdev the oldest is taken, so a newcomer moves no index. */
static bool find_port(const struct bpf_map *ports, __u32 ifindex, struct rdma_tables *found)
{
	struct xr_rdma_key key, *previous = NULL;
	struct xr_rdma_port port;

	for (; !bpf_map_get_next_key(bpf_map__fd(ports), previous, &key); previous = &key) {
		if (!lookup(ports, &key, &port) || port.ifindex != ifindex ||
		    (found->key.port && found->key.device < key.device))
			continue;
		found->key = key;
		found->port = port;
	}
	return found->key.port;
}

bool export_read_port(const struct rdma_export *export, __u32 ifindex, struct rdma_tables *tables)
{
	struct xr_rdma_key key;

	*tables = (struct rdma_tables){};
	if (!export->bpf || !find_port(export->bpf->maps.xr_rdma_ports, ifindex, tables))
		return false;
	key = tables->key;
	for (key.index = 0; key.index < XR_MAX_GIDS; key.index++)
		lookup(export->bpf->maps.xr_rdma_gids, &key, &tables->gids[key.index]);
	for (key.index = 0; key.index < XR_MAX_PKEYS; key.index++)
		lookup(export->bpf->maps.xr_rdma_pkeys, &key, &tables->pkeys[key.index]);
	/* A port is withdrawn before its tables: if it is still there, they were whole. */
	return lookup(export->bpf->maps.xr_rdma_ports, &tables->key, &tables->port);
}

bool export_read_ah(const struct rdma_export *export, const struct xr_rdma_key *key,
		    struct xr_rdma_ah *ah)
{
	return lookup(export->bpf->maps.xr_rdma_ahs, key, ah);
}

void export_delete_ah(const struct rdma_export *export, const struct xr_rdma_key *key)
{
	if (export->bpf)
		bpf_map_delete_elem(bpf_map__fd(export->bpf->maps.xr_rdma_ahs), key);
}

static int hold(const struct bpf_map *map)
{
	return fcntl(bpf_map__fd(map), F_DUPFD_CLOEXEC, 0);
}

struct rdma_handles export_hold_handles(const struct rdma_export *export, struct xr_rdma_key port)
{
	const struct xr_rdma *bpf = export->bpf;

	if (!bpf)
		return (struct rdma_handles){ -1, -1, -1, port };
	return (struct rdma_handles){ hold(bpf->maps.xr_rdma_ports), hold(bpf->maps.xr_rdma_ahs),
				      hold(bpf->maps.xr_rdma_foreign), port };
}

void export_release_handles(const struct rdma_handles *handles)
{
	close(handles->ports);
	close(handles->own);
	close(handles->foreign);
}
