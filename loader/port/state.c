/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <xroce/abi/ping.h>

#include "port/state.h"
#include "state.skel.h"

#define MAP_NAME(name) "xr_" #name,

static const char *const map_names[XR_MAP_COUNT] = { XR_STATE_MAPS(MAP_NAME) };

#define CONTEXTS_SIZE (XR_PORT_CONTEXTS * sizeof(struct xr_context))
#define QPS_SIZE (XR_PORT_QPS * sizeof(struct xr_qp))
#define AHS_SIZE (XR_PORT_AHS * sizeof(struct xr_ah))
#define LANES_SIZE (XR_PORT_CONTEXTS * sizeof(struct xr_lane))
#define EVENTS_SIZE (XR_PORT_QPS * sizeof(struct xr_events))
#define CM_IDS_SIZE (XR_PORT_QPS * sizeof(struct xr_cm_id))

static void *map_array(int fd, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static void unmap_array(void *memory, size_t size)
{
	if (memory)
		munmap(memory, size);
}

/* Maps those that are there, and not mapped yet. */
static int map_arrays(struct port_state *state)
{
	const int *fd = state->fd;

	state->port = state->port ?: map_array(fd[XR_MAP_port], sizeof(*state->port));
	state->contexts = state->contexts ?: map_array(fd[XR_MAP_contexts], CONTEXTS_SIZE);
	state->qps = state->qps ?: map_array(fd[XR_MAP_qps], QPS_SIZE);
	state->ahs = state->ahs ?: map_array(fd[XR_MAP_ahs], AHS_SIZE);
	state->lanes = state->lanes ?: map_array(fd[XR_MAP_lanes], LANES_SIZE);
	state->events = state->events ?: map_array(fd[XR_MAP_events], EVENTS_SIZE);
	state->cm_ids = state->cm_ids ?: map_array(fd[XR_MAP_cm_ids], CM_IDS_SIZE);
	if (!state->port || !state->contexts || !state->qps || !state->ahs)
		return -ENOMEM;
	if ((!state->lanes && fd[XR_MAP_lanes] >= 0) ||
	    (!state->events && fd[XR_MAP_events] >= 0) ||
	    (!state->cm_ids && fd[XR_MAP_cm_ids] >= 0))
		return -ENOMEM;
	return 0;
}

static void state_init(struct port_state *state)
{
	*state = (struct port_state){};
	memset(state->fd, -1, sizeof(state->fd));
}

void state_close(struct port_state *state)
{
	unmap_array(state->port, sizeof(*state->port));
	unmap_array(state->contexts, CONTEXTS_SIZE);
	unmap_array(state->qps, QPS_SIZE);
	unmap_array(state->ahs, AHS_SIZE);
	unmap_array(state->lanes, LANES_SIZE);
	unmap_array(state->events, EVENTS_SIZE);
	unmap_array(state->cm_ids, CM_IDS_SIZE);
	for (int map = 0; map < XR_MAP_COUNT; map++)
		if (state->fd[map] >= 0)
			close(state->fd[map]);
	state_init(state);
}

static struct bpf_map_info map_info(int fd)
{
	struct bpf_map_info info = {};
	__u32 size = sizeof(info);

	bpf_obj_get_info_by_fd(fd, &info, &size);
	return info;
}

__u64 state_netns_cookie(void)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(__u64);
	__u64 cookie = 0;

	getsockopt(fd, SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &size);
	close(fd);
	return cookie;
}

int state_complete(struct port_state *state)
{
	struct xr_state *object = xr_state__open();
	int error = object ? state_share(state, object->obj) ?: xr_state__load(object) : -errno;

	for (int map = 0; !error && map < XR_MAP_COUNT; map++) {
		if (state->fd[map] >= 0)
			continue;
		state->fd[map] = fcntl(bpf_object__find_map_fd_by_name(object->obj, map_names[map]),
				       F_DUPFD_CLOEXEC, 0);
		error = state->fd[map] < 0 ? -errno : 0;
	}
	xr_state__destroy(object);
	error = error ?: map_arrays(state);
	for (int map = 0; !error && map < XR_MAP_COUNT; map++)
		state->port->map_ids[map] = map_info(state->fd[map]).id;
	return error;
}

int state_create(struct port_state *state, const struct xr_port_header *header)
{
	int error;

	state_init(state);
	error = state_complete(state);
	if (error)
		state_close(state);
	else
		state->port->header = *header;
	return error;
}

/* The header is alike in every version, but the rest of the value is not. */
static bool read_header(int fd, struct xr_port_header *header)
{
	struct bpf_map_info info = map_info(fd);
	__u32 key = 0;
	void *value;
	bool found;

	if (info.type != BPF_MAP_TYPE_ARRAY || strcmp(info.name, map_names[XR_MAP_port]) != 0 ||
	    info.value_size < sizeof(*header))
		return false;
	value = malloc(info.value_size);
	found = value && !bpf_map_lookup_elem(fd, &key, value);
	if (found)
		memcpy(header, value, sizeof(*header));
	free(value);
	return found;
}

int state_list(struct xr_port_header headers[XR_MAX_DEVICES], __u32 port_map_ids[XR_MAX_DEVICES])
{
	__u64 cookie = state_netns_cookie();
	__u32 id = 0;

	memset(port_map_ids, 0, XR_MAX_DEVICES * sizeof(*port_map_ids));
	while (!bpf_map_get_next_id(id, &id)) {
		int fd = bpf_map_get_fd_by_id(id);
		struct xr_port_header header;

		if (fd < 0)
			continue;
		if (read_header(fd, &header) && header.netns_cookie == cookie && !header.unloaded &&
		    header.device < XR_MAX_DEVICES) {
			headers[header.device] = header;
			port_map_ids[header.device] = id;
		}
		close(fd);
	}
	return errno == ENOENT ? 0 : -errno;
}

int state_open_header(struct port_state *state, __u32 port_map_id)
{
	int fd = bpf_map_get_fd_by_id(port_map_id);

	state_init(state);
	if (fd < 0)
		return fd;
	state->fd[XR_MAP_port] = fd;
	state->port = map_array(fd, sizeof(*state->port));
	if (state->port)
		return 0;
	state_close(state);
	return -ENOMEM;
}

static int open_maps(struct port_state *state)
{
	if (state->port->header.version > XR_MAPS_VERSION)
		return -EPROTO;
	for (int map = XR_MAP_port + 1; map < XR_MAP_COUNT; map++) {
		int fd = bpf_map_get_fd_by_id(state->port->map_ids[map]);

		/* Never made, or gone with the programs of an upgrade that failed or was undone. */
		if (fd == -ENOENT && map >= XR_FIRST_ADDED_MAP)
			continue;
		if (fd < 0)
			return fd;
		state->fd[map] = fd;
	}
	return map_arrays(state);
}

int state_open(struct port_state *state, __u32 port_map_id)
{
	int error = state_open_header(state, port_map_id) ?: open_maps(state);

	if (error)
		state_close(state);
	return error;
}

int state_share(const struct port_state *state, struct bpf_object *object)
{
	int error = 0;

	for (int map = 0; !error && map < XR_MAP_COUNT; map++)
		if (state->fd[map] >= 0)
			error = bpf_map__reuse_fd(
				bpf_object__find_map_by_name(object, map_names[map]),
				state->fd[map]);
	return error;
}

bool state_has_program(const struct port_state *state, __u32 context)
{
	return state->contexts[context].tap_ifindex && state->qps[XR_GSI_QPN].context != context;
}

bool state_answers_pings(const struct port_state *state, __u32 context)
{
	const struct xr_qp *qp = &state->qps[xr_qp_index(PING_QPN)];

	return qp->qpn == PING_QPN && qp->context == context;
}

__u32 state_parent_tap(const struct port_state *state, __u32 context)
{
	if (!state->lanes ||
	    state->lanes[context].tap_ifindex != state->contexts[context].tap_ifindex)
		return 0;
	return state->lanes[context].parent_tap_ifindex;
}

int state_counters(const struct port_state *state, struct xr_counters *total)
{
	const size_t words = sizeof(*total) / sizeof(__u64);
	int cpus = libbpf_num_possible_cpus(), error;
	__u64 *values = cpus > 0 ? calloc(cpus, sizeof(*total)) : NULL;
	__u32 key = 0;

	*total = (struct xr_counters){};
	if (!values)
		return -ENOMEM;
	error = bpf_map_lookup_elem(state->fd[XR_MAP_counters], &key, values);
	for (size_t word = words; word < cpus * words; word++)
		values[word % words] += values[word];
	memcpy(total, values, sizeof(*total));
	free(values);
	return error;
}

void state_gids(const struct port_state *state, struct xr_gid_entry table[XR_MAX_GIDS])
{
	memset(table, 0, XR_MAX_GIDS * sizeof(*table));
	for (__u32 index = 0; index < XR_MAX_GIDS; index++)
		bpf_map_lookup_elem(state->fd[XR_MAP_gids], &index, &table[index]);
}
