// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* librdmacm's calls on an id that has its device: QPs, requests and answers, and groups. */
#include "api/rdma_channel.h"
#include "cm/connection.h"
#include "cm/multicast.h"
#include "cm/qp.h"
#include "os/log.h"

int rdma_init_qp_attr(struct rdma_cm_id *rdma, struct ibv_qp_attr *attr, int *mask)
{
	OUR_ID_OR_REAL(rdma_init_qp_attr, rdma, attr, mask);

	return fail_negative(cm_init_qp_attr(id, attr, mask));
}

int rdma_create_qp_ex(struct rdma_cm_id *rdma, struct ibv_qp_init_attr_ex *attr)
{
	OUR_ID_OR_REAL(rdma_create_qp_ex, rdma, attr);

	return fail_negative(UNCANCELLED(cm_create_qp(id, attr)));
}

int rdma_create_qp(struct rdma_cm_id *rdma, struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	OUR_ID_OR_REAL(rdma_create_qp, rdma, pd, attr);
	struct ibv_qp_init_attr_ex extended = { .comp_mask = IBV_QP_INIT_ATTR_PD, .pd = pd };

	memcpy(&extended, attr, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	if (rdma_create_qp_ex(rdma, &extended))
		return -1;
	memcpy(attr, &extended, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	return 0;
}

int rdma_connect(struct rdma_cm_id *rdma, struct rdma_conn_param *param)
{
	OUR_ID_OR_REAL(rdma_connect, rdma, param);

	return conclude(id, UNCANCELLED(id->space->connect(id, param)));
}

/* A synchronous id holds its request's event, which its listener cannot be destroyed without. */
static int conclude_answer(struct id *id, int error)
{
	if (!error && id->synchronous)
		drop_last_event(id->source.rdma);
	return fail_negative(error);
}

int rdma_accept(struct rdma_cm_id *rdma, struct rdma_conn_param *param)
{
	OUR_ID_OR_REAL(rdma_accept, rdma, param);
	const int error = UNCANCELLED(id->space->accept(id, param));

	return id->space == &tcp_space ? conclude(id, error) : conclude_answer(id, error);
}

int rdma_reject(struct rdma_cm_id *rdma, const void *data, uint8_t length)
{
	OUR_ID_OR_REAL(rdma_reject, rdma, data, length);

	return conclude_answer(id, UNCANCELLED(id->space->reject(id, data, length)));
}

int rdma_reject_ece(struct rdma_cm_id *rdma, const void *data, uint8_t length)
{
	return (id_find(rdma) ? rdma_reject : REAL(rdma_reject_ece))(rdma, data, length);
}

int rdma_disconnect(struct rdma_cm_id *rdma)
{
	OUR_ID_OR_REAL(rdma_disconnect, rdma);
	const int error = UNCANCELLED(id->space->disconnect(id));

	return id->space == &tcp_space ? conclude(id, error) : fail_negative(error);
}

int rdma_join_multicast(struct rdma_cm_id *rdma, struct sockaddr *address, void *context)
{
	OUR_ID_OR_REAL(rdma_join_multicast, rdma, address, context);

	return conclude(id, cm_join(id, address, false, context));
}

int rdma_join_multicast_ex(struct rdma_cm_id *rdma, struct rdma_cm_join_mc_attr_ex *attr,
			   void *context)
{
	OUR_ID_OR_REAL(rdma_join_multicast_ex, rdma, attr, context);

	if (attr->comp_mask != (RDMA_CM_JOIN_MC_ATTR_ADDRESS | RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS) ||
	    attr->join_flags >= RDMA_MC_JOIN_FLAG_RESERVED)
		return fail_negative(EINVAL);
	return conclude(id, cm_join(id, attr->addr,
				    attr->join_flags == RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER,
				    context));
}

int rdma_leave_multicast(struct rdma_cm_id *rdma, struct sockaddr *address)
{
	OUR_ID_OR_REAL(rdma_leave_multicast, rdma, address);

	return fail_negative(UNCANCELLED(cm_leave(id, address)));
}

int rdma_establish(struct rdma_cm_id *rdma)
{
	OUR_ID_OR_REAL(rdma_establish, rdma);

	return fail_negative(UNCANCELLED(connection_establish(id)));
}

int rdma_notify(struct rdma_cm_id *rdma, enum ibv_event_type event)
{
	OUR_ID_OR_REAL(rdma_notify, rdma, event);

	return fail_negative(event == IBV_EVENT_COMM_EST ? connection_notify(id) : EINVAL);
}

static int refuse_ece(void)
{
	return fail_negative(unsupported("enhanced connection establishment (ECE)"));
}

int rdma_set_local_ece(struct rdma_cm_id *rdma, struct ibv_ece *ece)
{
	return id_find(rdma) ? refuse_ece() : REAL(rdma_set_local_ece)(rdma, ece);
}

int rdma_get_remote_ece(struct rdma_cm_id *rdma, struct ibv_ece *ece)
{
	return id_find(rdma) ? refuse_ece() : REAL(rdma_get_remote_ece)(rdma, ece);
}
