#include "uart.h"

#include <avr/io.h>
#include <stdlib.h>
#include <string.h>
#include <util/crc16.h>

#define MAX_LINE 80

/* The indices wrap by themselves. */
typedef struct {
    volatile char bytes[256];
    volatile uint8_t put, taken;
} Ring;

static Ring in, out;
static uint16_t crc;

void uart_start(void) {
    UCSR0A = _BV(U2X0);
    UBRR0 = 16;
    UCSR0B = _BV(RXEN0) | _BV(TXEN0);
}

void uart_poll(void) {
    while (UCSR0A & _BV(RXC0))
        in.bytes[in.put++] = UDR0;
    if (out.taken != out.put && (UCSR0A & _BV(UDRE0)))
        UDR0 = out.bytes[out.taken++];
}

static void put(char byte) {
    while ((uint8_t)(out.put + 1) == out.taken) {
    }
    out.bytes[out.put] = byte;
    out.put++;
    crc = _crc_xmodem_update(crc, byte);
}

void uart_print(const char *text) {
    while (*text)
        put(*text++);
}

void uart_print_count(uint32_t count) {
    char digits[11];
    uart_print(ultoa(count, digits, 10));
}

void uart_print_number(int32_t scaled, uint8_t decimals) {
    char digits[11];
    uint8_t length = strlen(ultoa(labs(scaled), digits, 10));
    if (scaled < 0)
        put('-');
    for (uint8_t place = length > decimals ? length : decimals + 1; place; place--) {
        if (place == decimals)
            put('.');
        put(place > length ? '0' : digits[length - place]);
    }
}

void uart_end_line(bool sealed) {
    uint16_t seal = crc;
    if (sealed) {
        put('*');
        for (int8_t shift = 12; shift >= 0; shift -= 4)
            put("0123456789ABCDEF"[seal >> shift & 15]);
    }
    uart_print("\r\n");
    crc = 0;
}

const char *uart_line(void) {
    static char line[MAX_LINE + 1];
    static uint8_t length;
    while (in.taken != in.put) {
        char byte = in.bytes[in.taken++];
        if (byte == '\n') {
            line[length] = '\0';
            length = 0;
            return line;
        }
        if (byte != '\r' && length < MAX_LINE)
            line[length++] = byte;
    }
    return NULL;
}

int32_t uart_seal_of(const char *line) {
    uint16_t expected = 0;
    while (*line && *line != '*')
        expected = _crc_xmodem_update(expected, *line++);
    return strlen(line) == 5 && strtol(line + 1, NULL, 16) == expected ? (int32_t)expected : -1;
}
