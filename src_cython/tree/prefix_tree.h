/* The greatest and least prefix sum of a list of numbers, kept up to date in O(log n) a change. */
#ifndef ERM_PREFIX_TREE_H
#define ERM_PREFIX_TREE_H

#include "common/cpu.h"

/* The lowest nodes hold this many numbers each, which saves memory. */
#define NODE_SLOTS 4

typedef struct {
    int64_t sum, most, least; /* the empty prefix counts */
} prefixes_t;

typedef struct {
    int64_t *slots;
    prefixes_t *nodes; /* node i has the children 2i and 2i + 1 */
    size_t width;      /* how many nodes are lowest: a power of two */
} prefix_tree_t;

INLINE size_t prefix_tree_width(size_t slots) {
    return (size_t)1 << bit_length((slots - 1) / NODE_SLOTS);
}

INLINE prefixes_t prefixes_of(const int64_t *slots) {
    prefixes_t p = {0, 0, 0};
    for (int i = 0; i < NODE_SLOTS; i++) {
        p.sum += slots[i];
        p.most = p.sum > p.most ? p.sum : p.most;
        p.least = p.sum < p.least ? p.sum : p.least;
    }
    return p;
}

INLINE void join_children(prefixes_t *nodes, size_t i) {
    const prefixes_t *first = nodes + 2 * i, *second = first + 1;
    const int64_t most = first->sum + second->most, least = first->sum + second->least;
    const int64_t sum = first->sum + second->sum;
    nodes[i].most = most > first->most ? most : first->most;
    nodes[i].least = least < first->least ? least : first->least;
    nodes[i].sum = sum;
}

static void rebuild_prefixes(const prefix_tree_t *tree) {
    for (size_t i = 0; i < tree->width; i++)
        tree->nodes[tree->width + i] = prefixes_of(tree->slots + i * NODE_SLOTS);
    for (size_t i = tree->width - 1; i; i--) join_children(tree->nodes, i);
}

INLINE void add_to_slot(const prefix_tree_t *tree, size_t slot, int64_t amount) {
    prefixes_t *nodes = tree->nodes;
    size_t i = tree->width + slot / NODE_SLOTS;
    tree->slots[slot] += amount;
    nodes[i] = prefixes_of(tree->slots + slot / NODE_SLOTS * NODE_SLOTS);
    while (i >>= 1) join_children(nodes, i);
}

/* The greatest sum of a prefix or a suffix. */
INLINE int64_t best_end(const prefix_tree_t *tree) {
    const prefixes_t whole = tree->nodes[1];
    return whole.most > whole.sum - whole.least ? whole.most : whole.sum - whole.least;
}

#endif
