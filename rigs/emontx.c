/* An emonTx V3.4 in simavr, with its serial port on standard input and output.
 *
 * Usage: emontx ELF SPEED STRETCH...    SPEED is in multiples of real time, or 0 for flat out.
 * A stretch is "seconds hertz noise_mv" and then, for the voltage and each clamp, "rms_mv degrees third", where
 * `third` is the size of the third harmonic beside the fundamental. A negative rms_mv is an empty socket.
 */
#include <fcntl.h>
#include <math.h>
#include <simavr/avr_adc.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define INPUTS 5
#define BIAS_MV 1630 /* a little off the middle, as resistors leave it */

static avr_t *avr;
static FILE *serial;
static double seconds, hertz, noise_mv, waves[INPUTS][3];

static double now(void) { return (double)avr->cycle / avr->frequency; }

static void sample(avr_irq_t *irq, uint32_t value, void *unused) {
    avr_adc_mux_t mux = {0};
    memcpy(&mux, &value, sizeof value);
    const double *wave = waves[mux.src];
    double angle = 2 * M_PI * hertz * now() + wave[1] * M_PI / 180;
    double noise = noise_mv * sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48());
    double mv = BIAS_MV + M_SQRT2 * wave[0] * (sin(angle) + wave[2] * sin(3 * angle)) + noise;
    avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_ADC0 + mux.src), wave[0] < 0 ? 0 : lround(mv));
}

static void send(avr_irq_t *irq, uint32_t byte, void *unused) { fputc(byte, serial); }

static void never_sleep(avr_t *unused, avr_cycle_count_t cycles) {}

int main(int count, char **arguments) {
    serial = fdopen(dup(1), "w");
    setvbuf(serial, NULL, _IOLBF, 0);
    dup2(2, 1); /* the loader talks */
    fcntl(0, F_SETFL, O_NONBLOCK);

    static elf_firmware_t firmware;
    if (elf_read_firmware(arguments[1], &firmware))
        return 1;
    firmware.frequency = 16000000;
    avr = avr_make_mcu_by_name("atmega328p");
    avr_init(avr);
    avr_load_firmware(avr, &firmware);
    avr->vcc = avr->avcc = avr->aref = 3300;
    avr->sleep = never_sleep;
    uint32_t no_flags = 0;
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_flags);
    avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_OUT_TRIGGER), sample, NULL);
    avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), send, NULL);

    struct timespec began, due;
    clock_gettime(CLOCK_MONOTONIC, &began);
    double speed = atof(arguments[2]), until = 0;
    for (int n = 3; n < count; n++) {
        char *text = arguments[n];
        seconds = strtod(text, &text), hertz = strtod(text, &text), noise_mv = strtod(text, &text);
        for (int k = 0; k < INPUTS * 3; k++)
            waves[k / 3][k % 3] = strtod(text, &text);
        for (until += seconds; now() < until;) {
            for (avr_cycle_count_t pause = avr->cycle + 32000; avr->cycle < pause;)
                if (avr_run(avr) >= cpu_Done)
                    return 1;
            unsigned char bytes[16];
            for (int k = 0, received = read(0, bytes, sizeof bytes); k < received; k++)
                avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_INPUT), bytes[k]);
            if (speed) {
                long long due_ns = began.tv_nsec + now() / speed * 1e9;
                due = (struct timespec){began.tv_sec + due_ns / 1000000000, due_ns % 1000000000};
                clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
            }
        }
    }
    return 0;
}
