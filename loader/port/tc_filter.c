/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <errno.h>
#include <string.h>

#include <bpf/libbpf.h>

#include "net/filters.h"
#include "port/tc_filter.h"

/* Far from the small handles that other tools replace without looking. */
#define HANDLE_BASE 0x78000000U
#define HANDLE_ID_MASK 0x00ffffffU
/* The handle is all that remembers who made the qdisc. */
#define HANDLE_MADE_QDISC 0x01000000U

struct survey {
	const char *name;
	__u32 id, handle; /* 0 if it is not there */
	__u32 priority; /* its own, or else the first that it could have */
	char first[64];
};

/* libbpf calls a filter "NAME:[ID]". */
static bool is_named(const struct filter *filter, const char *name)
{
	size_t length = strlen(name);

	return !strncmp(filter->program_name, name, length) && filter->program_name[length] == ':';
}

static void note_filter(const struct filter *filter, void *argument)
{
	struct survey *survey = argument;
	bool bpf = !strcmp(filter->kind, "bpf");

	if (filter->chain || survey->id)
		return;
	if (is_named(filter, survey->name)) {
		survey->id = filter->program_id;
		survey->handle = filter->handle;
		survey->priority = filter->priority;
		return;
	}
	/* A priority holds one kind and one protocol. Of its BPF filters the newest runs first. */
	if (filter->priority == survey->priority && !(bpf && filter->every_protocol))
		survey->priority++;
	if (filter->handle && !*survey->first)
		snprintf(survey->first, sizeof(survey->first), "a %s filter of priority %u",
			 filter->kind, filter->priority);
}

static int survey_filters(int ifindex, const char *name, struct survey *survey)
{
	int count;

	*survey = (struct survey){ .name = name, .priority = 1 };
	count = filters_visit(ifindex, true, note_filter, survey);
	return count < 0 ? count : 0;
}

static void remove_unused_qdisc(int ifindex)
{
	LIBBPF_OPTS(bpf_tc_hook, qdisc, .ifindex = ifindex,
		    .attach_point = BPF_TC_INGRESS | BPF_TC_EGRESS);

	if (!filters_visit(ifindex, true, NULL, NULL) && !filters_visit(ifindex, false, NULL, NULL))
		bpf_tc_hook_destroy(&qdisc);
}

int tc_filter_attach(int ifindex, int program, const struct bpf_prog_info *info)
{
	LIBBPF_OPTS(bpf_tc_hook, hook, .ifindex = ifindex, .attach_point = BPF_TC_INGRESS);
	LIBBPF_OPTS(bpf_tc_opts, filter, .prog_fd = program);
	struct survey old;
	int error = survey_filters(ifindex, info->name, &old);
	bool made_qdisc;

	if (error)
		return error;
	filter.priority = old.priority;
	if (old.id) {
		filter.handle = old.handle;
		filter.flags = BPF_TC_F_REPLACE;
		return bpf_tc_attach(&hook, &filter);
	}
	error = bpf_tc_hook_create(&hook);
	if (error && error != -EEXIST)
		return error;
	made_qdisc = !error;
	filter.handle =
		HANDLE_BASE | (info->id & HANDLE_ID_MASK) | (made_qdisc ? HANDLE_MADE_QDISC : 0);
	error = bpf_tc_attach(&hook, &filter);
	if (error && made_qdisc)
		remove_unused_qdisc(ifindex);
	return error;
}

int tc_filter_detach(int ifindex, const char *name)
{
	LIBBPF_OPTS(bpf_tc_hook, hook, .ifindex = ifindex, .attach_point = BPF_TC_INGRESS);
	LIBBPF_OPTS(bpf_tc_opts, filter);
	struct survey ours;
	int error = survey_filters(ifindex, name, &ours);

	if (error || !ours.id)
		return error;
	filter.handle = ours.handle;
	filter.priority = ours.priority;
	error = bpf_tc_detach(&hook, &filter);
	if (!error && (ours.handle & HANDLE_MADE_QDISC))
		remove_unused_qdisc(ifindex);
	return error;
}

int tc_filter_find(int ifindex, const char *name, __u32 *id, char *first, size_t size)
{
	struct survey ours;
	int error = survey_filters(ifindex, name, &ours);

	*id = ours.id;
	snprintf(first, size, "%s", ours.first);
	return error;
}
