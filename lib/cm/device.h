/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A device as the connection manager has it, with the thread that reads its MADs and runs its ids'
 * timers. It is opened when first needed and kept; one that is loaded again is another.
 */
#ifndef XROCE_LIB_CM_DEVICE_H
#define XROCE_LIB_CM_DEVICE_H

#include "cm/id.h"
#include "core/cq.h"

struct cm_device {
	struct context *context;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct cq *cq; /* of all mailboxes */
	int alarm;
	struct thread thread;
	pthread_mutex_t polling;
	unsigned int buffer_count; /* of all mailboxes; the CQ's lock covers it */
	struct cm_device *older; /* all that were ever opened */

	/* cm_mutex covers these. */
	uint64_t due; /* of the alarm, or 0 */
	struct deadline *timers;
};

/* Called on the device's thread, with the id locked, if that is bound to any address. */
typedef void lose_device_t(struct id *id, struct cm_device *device);

/* The QP at which an id's MADs arrive on one device, and by which it holds its port there. */
struct mailbox {
	struct id *id; /* NULL once it is closing; the device's polling lock covers this */
	lose_device_t *lose;
	struct cm_device *device;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	unsigned int buffer_count;
	LIST_ENTRY(mailbox) link;
	struct mad_buffer {
		struct mailbox *mailbox;
		struct received_mad received;
	} buffers[];
};

int cm_device_open(const struct cm_host *host, unsigned int number, struct cm_device **opened);

int mad_buffer_post(struct mad_buffer *buffer);

/* The rest with the id locked. */
void id_set_device(struct id *id, struct cm_device *device);
struct mailbox *id_mailbox(const struct id *id, const struct cm_device *device);

/* An id has one timer, which keeps it alive. It may still run after it was cancelled. */
void id_set_timer(struct id *id, struct cm_device *device, uint64_t due,
		  void (*run)(struct id *id));
void id_cancel_timer(struct id *id);

#endif
