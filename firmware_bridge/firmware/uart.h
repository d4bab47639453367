/* Lines in and out at 115200 baud, sealed with a star and a CRC-16 (XMODEM) in hexadecimal. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

void uart_start(void);
void uart_poll(void); /* at least every 170 us, the time that the receiver can hold out */

void uart_print(const char *text);
void uart_print_number(int32_t scaled, uint8_t decimals);
void uart_print_count(uint32_t count);
void uart_end_line(bool sealed);

/* A whole line if one has come, else NULL. It lasts until the next call. */
const char *uart_line(void);
/* The line's CRC if it bears the right seal, else -1. */
int32_t uart_seal_of(const char *line);
