/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Files in memory that others may be given to read, kept equal to a description: an object is a
 * folder, a string a file of one line, and an array of one string a symbolic link.
 */
#ifndef XROCE_LOADER_TREE_H
#define XROCE_LOADER_TREE_H

#include <jansson.h>

struct tree {
	int writable;
	int read_only; /* even to root; and nothing lies above it */
	json_t *written; /* NULL if there is no tree */
};

/* Needs CAP_SYS_ADMIN, which the rest does not. It is mounted nowhere. */
int tree_create(struct tree *tree);

/* Each file changes at one stroke, and those that are right already stay. */
int tree_update(struct tree *tree, json_t *wanted);

#endif
