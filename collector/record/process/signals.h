/* Passes the signals that the recorder gets on to the program, exactly once. Ctrl-C and a
 * scheduler's signal reach the program by themselves, and a second one makes many programs quit
 * without saving. A process cannot tell a signal sent to it alone from one sent to its group. So
 * an idle process, the witness, waits in the same group: a signal that it got too is not passed
 * on. */
#ifndef GT_RECORD_PROCESS_SIGNALS_H
#define GT_RECORD_PROCESS_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

typedef struct gt_signals gt_signals;

/* Blocks these signals and SIGCHLD, for good. Call it before any thread is made. */
void gt_signals_block(sigset_t *before);
/* Forks the witness, which keeps a copy of whatever is open. */
gt_signals *gt_signals_new(pid_t program);
void gt_signals_start(gt_signals *signals);
/* The program has ended. */
void gt_signals_forget(gt_signals *signals);
/* Whether a signal to end has come since then. */
bool gt_signals_interrupted(gt_signals *signals);
void gt_signals_clear_interrupt(gt_signals *signals);
void gt_signals_free(gt_signals *signals);

#endif
