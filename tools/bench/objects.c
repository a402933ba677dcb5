// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Time to create verbs objects, with a pause at a tenth of the limit and at the limit. */
#include "ud.h"

/* No field of ibv_query_device() holds this limit. */
#define CONTEXT_LIMIT 256
#define RECEIVES 512
#define SENDS 128
#define FIRST_GROUP 0xef010000 /* 239.1.0.0 */
#define IPV4_GID_INDEX 1

static struct ibv_device *device;
static struct ibv_pd *pd;
static struct ibv_cq *cq;
static struct ibv_qp *qp;
static union ibv_gid own_gid;

static void open_context(void)
{
	struct ibv_context *context = must_have(ibv_open_device(device), "open the device");

	pd = must_have(ibv_alloc_pd(context), "allocate a PD");
	cq = must_have(ibv_create_cq(context, RECEIVES + SENDS, NULL, NULL, 0), "create a CQ");
}

static void make_qp(int serial __attribute__((unused)))
{
	qp = ud_create_qp(pd, (struct ibv_qp_init_attr){
				      .send_cq = cq,
				      .recv_cq = cq,
				      .cap = { .max_send_wr = SENDS, .max_recv_wr = RECEIVES },
			      });
}

static void make_ah(int serial)
{
	ud_create_ah(pd, IPV4_GID_INDEX, own_gid, serial);
}

static void make_group(int serial)
{
	union ip_address group = { .v4 = { .sin_family = AF_INET,
					   .sin_addr.s_addr = htonl(FIRST_GROUP + serial) } };
	union ibv_gid gid = ud_gid_of(&group);

	must_verb(ibv_attach_mcast(qp, &gid, 0), "attach to a group");
}

static void make_context(int serial)
{
	open_context();
	make_qp(serial);
}

static void make_in_steps(void (*make)(int serial), int limit)
{
	const int steps[] = { limit / 10, limit };
	uint64_t spent = 0;
	int made = 0;

	report_and_wait(json_object());
	for (int i = 0; i < 2; i++) {
		uint64_t start = now_ns();

		while (made < steps[i])
			make(made++);
		spent += now_ns() - start;
		report_and_wait(json_pack("{si sI}", "count", made, "ns", (json_int_t)spent));
	}
}

void measure_objects(const struct setup *setup, const char *kind)
{
	struct ibv_device_attr limits;

	device = ud_devices()[0];
	if (!strcmp(kind, "context")) {
		allow_many_descriptors();
		make_in_steps(make_context, setup->count ?: CONTEXT_LIMIT);
		return;
	}
	open_context();
	must_verb(ibv_query_device(pd->context, &limits), "query the device");
	if (!strcmp(kind, "qp")) {
		make_in_steps(make_qp, setup->count ?: limits.max_qp);
	} else if (!strcmp(kind, "ah")) {
		must(ibv_query_gid(pd->context, UD_PORT, IPV4_GID_INDEX, &own_gid), "read a GID");
		make_in_steps(make_ah, setup->count ?: limits.max_ah);
	} else if (!strcmp(kind, "group")) {
		make_qp(0);
		make_in_steps(make_group, setup->count ?: limits.max_mcast_grp);
	} else {
		errx(2, "no object is called '%s'; choose qp, ah, group or context", kind);
	}
}
