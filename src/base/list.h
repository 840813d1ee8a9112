/* Intrusive, circular, doubly linked lists. A node that is on no list points at itself. */
#ifndef FS_BASE_LIST_H
#define FS_BASE_LIST_H

#include "base/compiler.h"

typedef struct fs_list {
    struct fs_list *next;
    struct fs_list *previous;
} fs_list_t;

static inline void fs_list_init(fs_list_t *list)
{
    list->next = list->previous = list;
}

static inline bool fs_list_empty(const fs_list_t *list)
{
    return list->next == list;
}

static inline bool fs_list_linked(const fs_list_t *node)
{
    return node->next != node;
}

/* Puts `node` just before `list`, which for a list's head is its end. */
static inline void fs_list_append(fs_list_t *list, fs_list_t *node)
{
    node->next = list;
    node->previous = list->previous;
    list->previous->next = node;
    list->previous = node;
}

/* Harmless on a node that is on no list. */
static inline void fs_list_remove(fs_list_t *node)
{
    node->previous->next = node->next;
    node->next->previous = node->previous;
    fs_list_init(node);
}

/* Takes the first node off; null if there is none. */
static inline fs_list_t *fs_list_pop(fs_list_t *list)
{
    fs_list_t *node = list->next;
    if (node == list)
        return NULL;
    list->next = node->next;
    node->next->previous = list;
    fs_list_init(node);
    return node;
}

/* The body may remove `node`, and no other. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `node`. */
#define FS_LIST_EACH(node, list) \
    for (fs_list_t *node = (list)->next, *node##_next = node->next; node != (list); \
         node = node##_next, node##_next = node->next)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
