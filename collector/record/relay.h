/* Passes the signals that the recorder gets on to the program, exactly once. Ctrl-C and a
 * scheduler's signal reach the program by themselves, and a second one makes many programs quit
 * without saving. Nothing tells a signal to us from a signal to all, so an idle process in the same
 * group stands witness: what it got too is not passed on. */
#ifndef GT_RECORD_RELAY_H
#define GT_RECORD_RELAY_H

#include <signal.h>
#include <stdbool.h>

typedef struct gt_relay gt_relay;

/* Blocks these signals and SIGCHLD, for good. Call it before any thread is made. */
void gt_relay_block(sigset_t *before);
/* Forks the witness, which keeps a copy of whatever is open. */
gt_relay *gt_relay_new(pid_t program);
void gt_relay_start(gt_relay *relay);
/* The program has ended. */
void gt_relay_forget(gt_relay *relay);
/* Whether a signal to end has come since then. */
bool gt_relay_interrupted(gt_relay *relay);
void gt_relay_free(gt_relay *relay);

#endif
