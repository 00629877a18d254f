#include "gate/nodes.h"

#include <search.h>
#include <string.h>

#include "common/scoped.h"
#include "gate/message.h"

static int compare(const void *left, const void *right) {
  const struct node *a = left;
  const struct node *b = right;
  if (a->parent != b->parent)
    return (uintptr_t)a->parent < (uintptr_t)b->parent ? -1 : 1;
  return strcmp(a->name, b->name);
}

void nodes_init(struct nodes *nodes) {
  struct node *root = must(malloc(sizeof *root));
  *root = (struct node){.name = "", .previous = root, .next = root, .type = S_IFDIR, .pinned = true};
  *nodes = (struct nodes){.root = root};
}

struct node *node_find(struct nodes *nodes, struct node *parent, const char *name) {
  struct node key = {.parent = parent, .name = (char *)name};
  struct node *const *found = tfind(&key, &nodes->by_name, compare);
  return found ? *found : NULL;
}

void node_unname(struct nodes *nodes, struct node *node) {
  if (!node || node->gone)
    return;
  tdelete(node, &nodes->by_name, compare);
  node->gone = true;
}

static void give_name(struct nodes *nodes, struct node *node, struct node *parent, const char *name) {
  node_unname(nodes, node_find(nodes, parent, name));
  node->parent = parent;
  node->name = must(strdup(name));
  node->gone = false;
  parent->children++;
  must(tsearch(node, &nodes->by_name, compare));
}

struct node *node_add(struct nodes *nodes, struct node *parent, const char *name, mode_t type) {
  struct node *node = must(malloc(sizeof *node));
  *node = (struct node){.type = type, .previous = nodes->root, .next = nodes->root->next};
  node->previous->next = node->next->previous = node;
  give_name(nodes, node, parent, name);
  return node;
}

static void collect(struct nodes *nodes, struct node *node) {
  while (!node->pinned && node->lookups == 0 && node->children == 0 && !node->handles) {
    struct node *parent = node->parent;
    node_unname(nodes, node);
    node->previous->next = node->next;
    node->next->previous = node->previous;
    free(node->name);
    free(node);
    parent->children--;
    node = parent;
  }
}

void node_move(struct nodes *nodes, struct node *node, struct node *parent, const char *name) {
  struct node *left = node->parent;
  node_unname(nodes, node);
  free(node->name);
  give_name(nodes, node, parent, name);
  node->readable = 0;
  left->children--;
  collect(nodes, left);
}

void node_forget(struct nodes *nodes, struct node *node, uint64_t lookups) {
  node->lookups -= lookups < node->lookups ? lookups : node->lookups;
  collect(nodes, node);
}

void nodes_pin(struct nodes *nodes, const char *path, mode_t type, const char *link) {
  scoped_memory char *names = must(strdup(path));
  struct node *node = nodes->root;
  char *rest = NULL;
  for (char *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
    struct node *known = node_find(nodes, node, name);
    node = known ? known : node_add(nodes, node, name, *rest ? S_IFDIR : type);
    node->pinned = true;
  }
  if (S_ISLNK(node->type) && !node->link)
    node->link = must(strdup(link));
}

static char *prepend(char *start, const char *name) {
  size_t length = strlen(name);
  start -= length + 1;
  *start = '/';
  memcpy(start + 1, name, length); // NOLINT(bugprone-not-null-terminated-result): the end is already written.
  return start;
}

char *node_path(const struct node *node, const char *name) {
  size_t length = name ? strlen(name) + 1 : 0;
  for (const struct node *each = node; each->parent; each = each->parent)
    length += strlen(each->name) + 1;
  if (length == 0)
    return must(strdup("/"));
  char *path = must(calloc(length + 1, 1));
  char *start = name ? prepend(path + length, name) : path + length;
  for (const struct node *each = node; each->parent; each = each->parent)
    start = prepend(start, each->name);
  return path;
}

bool nodes_in_use(const struct nodes *nodes, const char *folder) {
  size_t length = strlen(folder);
  for (const struct node *node = nodes->root->next; node != nodes->root; node = node->next) {
    bool is_own_channel = node->layer == LAYER_PRIVATE && (S_ISSOCK(node->type) || S_ISFIFO(node->type));
    if (node->gone || !(node->handles || is_own_channel))
      continue;
    scoped_memory char *path = node_path(node, NULL);
    if (strncmp(path, folder, length) == 0 && path[length] == '/')
      return true;
  }
  return false;
}
