/* The emonTx V3.4 at 12.5 frames a second on 50 Hz mains, and 12 on 60 Hz.
 *
 * Out:  MSG:7,AC:1,cal:0,Vrms:240.02,F:50.00,P1:600.1,Q1:1039.0,I1:5.000,E1:12,...*1A2B
 *       Without a voltage to follow: AC:0, and S1 (amps times an assumed voltage) in place of P1, Q1 and E1.
 * In:   v                                    prints the banner
 *       k<volts>,<4 amps>,<4 degrees>*CRC    calibration in hundredths; it lasts until the next reset
 *
 * The EEPROM is never touched, so the stock firmware finds its settings again.
 */
#include <avr/io.h>
#include <avr/sleep.h>
#include <avr/wdt.h>
#include <math.h>
#include <stdlib.h>

#include "sampler.h"
#include "uart.h"

#define VOLTS_A_COUNT (3.3f / 1024)
#define UNPLUGGED_BELOW (-400) /* an empty socket pulls its input to 0 */
#define LED _BV(PD6)

enum { CAL_VOLTAGE, CAL_CURRENT, CAL_LEAD_DEG = CAL_CURRENT + CLAMPS, CALS = CAL_LEAD_DEG + CLAMPS };
static float cal[CALS] = {268.97, 90.9, 90.9, 90.9, 16.67, 3, 3, 3, 6};
static uint32_t cal_id; /* lets the host see which calibration is in force */

static struct {
    int32_t whole_wh;
    float rest_wh; /* a float alone would stop counting small loads */
} energy[CLAMPS];

static void print_field(const char *key, uint8_t clamp_number, float value, uint8_t decimals) {
    uart_print(key);
    if (clamp_number)
        uart_print_count(clamp_number);
    uart_print(":");
    for (uint8_t n = 0; n < decimals; n++)
        value *= 10;
    uart_print_number(lround(value), decimals);
}

static float rms(float mean_square, float mean) { return sqrt(fmax(mean_square - mean * mean, 0)); }

static void count_energy(uint8_t clamp, float wh) {
    energy[clamp].rest_wh += wh;
    int32_t whole_wh = energy[clamp].rest_wh;
    energy[clamp].rest_wh -= whole_wh;
    energy[clamp].whole_wh += whole_wh;
    uart_print(",E");
    uart_print_count(clamp + 1);
    uart_print(":");
    uart_print_number(energy[clamp].whole_wh, 0);
}

static void report_clamp(const Frame *frame, uint8_t clamp) {
    const float *mean = frame->mean + SUM_CLAMPS + clamp * SUMS_A_CLAMP;
    float amps_a_count = mean[SUM_I] < UNPLUGGED_BELOW ? 0 : cal[CAL_CURRENT + clamp] * VOLTS_A_COUNT;
    float amps = amps_a_count * rms(mean[SUM_II], mean[SUM_I]);
    if (frame->cycles) {
        /* The current is `ahead` of the voltage sample before it, by its place in the set and the clamp's own lead:
         *     before = P cos(ahead) + Q sin(ahead),    after = P cos(ahead - step) + Q sin(ahead - step).
         * Solving these loses nothing, whereas interpolating the voltage along a straight line loses 0.5%. */
        float step = 2 * M_PI * frame->cycles / frame->mean[SUM_SETS];
        float ahead = step * (clamp + 1) / (CLAMPS + 1) + cal[CAL_LEAD_DEG + clamp] * (M_PI / 180);
        float offset = mean[SUM_I] * frame->mean[SUM_V];
        float scale = amps_a_count * cal[CAL_VOLTAGE] * VOLTS_A_COUNT / sin(step);
        float before = scale * (mean[SUM_I_V_BEFORE] - offset), after = scale * (mean[SUM_I_V_AFTER] - offset);
        float watts = after * sin(ahead) - before * sin(ahead - step);
        print_field(",P", clamp + 1, watts, 1);
        print_field(",Q", clamp + 1, before * cos(ahead - step) - after * cos(ahead), 1);
        count_energy(clamp, watts * frame->seconds / 3600);
    } else {
        float assumed_volts = cal[CAL_VOLTAGE] < 200 ? 120 : 240; /* the constant tells whose adapter it is */
        print_field(",S", clamp + 1, amps * assumed_volts, 1);
    }
    print_field(",I", clamp + 1, amps, 3);
}

static void report(const Frame *frame, uint32_t number) {
    uart_print("MSG:");
    uart_print_count(number);
    uart_print(frame->cycles ? ",AC:1,cal:" : ",AC:0,cal:");
    uart_print_count(cal_id);
    if (frame->cycles) {
        print_field(",Vrms", 0, cal[CAL_VOLTAGE] * VOLTS_A_COUNT * rms(frame->mean[SUM_VV], frame->mean[SUM_V]), 2);
        print_field(",F", 0, frame->cycles / frame->seconds, 2);
    }
    for (uint8_t clamp = 0; clamp < CLAMPS; clamp++)
        report_clamp(frame, clamp);
    uart_end_line(true);
    PORTD = number % 64 ? PORTD & ~LED : PORTD | LED;
}

static void print_banner(void) {
    uart_print("edged firmware 1 for the emonTx V3.4");
    uart_end_line(false);
}

static void obey(const char *line) {
    int32_t seal = uart_seal_of(line);
    if (line[0] == 'v' && !line[1]) {
        print_banner();
    } else if (line[0] == 'k' && seal >= 0) {
        char *separator = (char *)line;
        for (uint8_t n = 0; n < CALS && *separator != '*'; n++)
            cal[n] = strtol(separator + 1, &separator, 10) / 100.0f;
        cal_id = seal + 1;
    }
}

int main(void) {
    MCUSR = 0;
    wdt_enable(WDTO_2S);
    DDRD |= LED;
    uart_start();
    sampler_start();
    print_banner();
    for (uint32_t frames = 0;;) {
        static Frame frame;
        sleep_mode();
        if (!sampler_take(&frame))
            continue;
        wdt_reset();
        for (const char *line; (line = uart_line());)
            obey(line);
        if (frames) /* the first began in mid-cycle */
            report(&frame, frames);
        frames++;
    }
}
