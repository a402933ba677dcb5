// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ud.h"

struct ibv_device **ud_devices(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);

	if (!devices || !devices[0])
		errx(1, "no RDMA device; start this program with `xroce run`");
	return devices;
}

union ibv_gid ud_gid_of(const union ip_address *address)
{
	struct in6_addr ip = address->v6.sin6_addr;
	union ibv_gid gid;

	if (address->any.sa_family == AF_INET)
		ip = (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff),
						       address->v4.sin_addr.s_addr } };
	memcpy(&gid, &ip, sizeof(gid));
	return gid;
}

struct ibv_qp *ud_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr attr)
{
	struct ibv_qp_attr state = { .port_num = UD_PORT, .qkey = UD_QKEY };
	struct ibv_qp *qp;

	attr.qp_type = IBV_QPT_UD;
	attr.cap.max_send_sge = 1;
	attr.cap.max_recv_sge = 1;
	attr.cap.max_inline_data = UD_INLINE;
	qp = must_have(ibv_create_qp(pd, &attr), "create a QP");

	state.qp_state = IBV_QPS_INIT;
	must_verb(ibv_modify_qp(qp, &state,
				IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY),
		  "move a QP to INIT");
	state.qp_state = IBV_QPS_RTR;
	must_verb(ibv_modify_qp(qp, &state, IBV_QP_STATE), "move a QP to RTR");
	state.qp_state = IBV_QPS_RTS;
	must_verb(ibv_modify_qp(qp, &state, IBV_QP_STATE | IBV_QP_SQ_PSN), "move a QP to RTS");
	return qp;
}

struct ibv_ah *ud_create_ah(struct ibv_pd *pd, int gid_index, union ibv_gid to, int serial)
{
	struct ibv_ah_attr attr = {
		.is_global = 1,
		.port_num = UD_PORT,
		.grh = { .dgid = to,
			 .sgid_index = gid_index,
			 .hop_limit = 64,
			 .flow_label = serial },
	};

	return must_have(ibv_create_ah(pd, &attr), "create an address handle");
}
