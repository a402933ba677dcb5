/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Doing an engine's work, for whichever thread comes by. The engine is locked unless noted. */
#ifndef XROCE_LIB_CORE_PROGRESS_H
#define XROCE_LIB_CORE_PROGRESS_H

#include "core/qp.h"

/* Messages moved at a time: few enough to be in the cache still when the program reads them. */
#define DRAIN_BURST 64

/*
 * Hands arrivals to their QPs, and returns how many: at least DRAIN_BURST, unless that empties the
 * ring. Only the buffers of the CQ that is being polled are written to.
 */
uint32_t engine_drain_burst(struct engine *engine, const struct cq *polled);

/* Every message that XDP has begun to deliver by now. The first writes to no buffer. */
void engine_drain(struct engine *engine);
void engine_drain_for(struct engine *engine, const struct cq *polled);

/* As many of those as armed CQs wait for. */
void engine_fire_events(struct engine *engine);

/* Lets the sends go that their QPs held back and need not any more. */
void engine_release_sends(struct engine *engine);

/* Serves its connections, and has XDP give a hint when they need that again. */
void engine_watch_connections(struct engine *engine);

/* After the lane's timer, and before engine_release_sends(): for the connections' deadlines. */
void engine_expire(struct engine *engine);

/* Does all that hardware would have done by now. */
void engine_catch_up(struct engine *engine);

/* Turns XDP's hints into events. */
void engine_take_hints(struct engine *engine);

/* Not locked: waits for the link, until a sender's packets on a route have left. NULL is any. */
void engine_settle(struct engine *engine, const struct sender *sender, const struct route *route);

/* Not locked: one such wait. False, at once, if the ticket's packet has been reported. */
bool engine_await_link(struct engine *engine, uint64_t ticket);

/* With setup: stops or resumes a QP's sends. Those that it had taken have left on return. */
void qp_pause(struct qp *qp, bool paused);

#endif
