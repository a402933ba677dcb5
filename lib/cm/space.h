/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What differs between the two port spaces. */
#ifndef XROCE_LIB_CM_SPACE_H
#define XROCE_LIB_CM_SPACE_H

#include <rdma/rdma_cma.h>

#include <xroce/abi/control.h>

struct cm_device;
struct id;

struct received_mad {
	struct ibv_grh grh;
	struct xr_mad mad;
};

struct port_space {
	enum rdma_port_space number;
	enum xr_port_space wire;
	enum ibv_qp_type qp_type;

	/* The program's calls. None waits for the peer; param may be NULL. */
	int (*connect)(struct id *id, const struct rdma_conn_param *param);
	int (*accept)(struct id *id, const struct rdma_conn_param *param);
	int (*reject)(struct id *id, const void *data, size_t length);
	int (*disconnect)(struct id *id);

	/* These two with the id locked: a MAD at one of its mailboxes, and its destruction. */
	void (*receive)(struct id *id, struct cm_device *device,
			const struct received_mad *received, const struct ibv_wc *wc);
	void (*end)(struct id *id);
};

#endif
