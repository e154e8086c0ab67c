/* Ways out of the program that skip the usual clean-up: signals, and running out of memory. */
#ifndef CLI_INTERRUPT_H
#define CLI_INTERRUPT_H

struct staging;

/* Also turns the SIGBUS of an input that shrinks while it is mapped into a message. */
void watch_interrupts(void);
/* What they must remove on their way out. NULL for nothing. */
void abort_on_interrupt(struct staging *staging);

#endif
