// The process that mounts, and does whatever else may have to wait for the gate. It must not be the one that serves it.
#pragma once

#include "common/frames.h"
#include "gate/layers.h"

struct trees {
  struct layers layers;
  /** The gate's root. */
  int gate;
  /** A small tmpfs that lies under the gate, out of any box's reach. */
  int vault;
  /** The gate's own folder for the project, which the project's mount may cover. */
  int project;
  char *project_path;
};

/** Names in the vault. */
#define VAULT_HOME "home"
#define VAULT_PROJECT "project"
#define VAULT_STAGED "staged"
#define VAULT_EMPTY_FOLDER "folder"
#define VAULT_EMPTY_FILE "file"

/** Carries out the commands that arrive on `commands`, until it closes. */
void run_grafter(struct trees *trees, int commands);

/** Makes the plan's mounts. Returns 0, or an errno with `failed` set to the path concerned. */
int run_steps(struct trees *trees, struct frame *steps, const char **failed);
