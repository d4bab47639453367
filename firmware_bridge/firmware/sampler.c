/* The ADC's is the only interrupt, so nothing can delay a sample and they are evenly spaced. */
#include "sampler.h"

#include <avr/interrupt.h>
#include <avr/io.h>
#include <string.h>

#include "uart.h"

#define MIN_SETS 132  /* 73 ms: the next crossing ends 4 cycles of 50 Hz, or 5 of 60 Hz */
#define MAX_SETS 182  /* 100 ms: whole cycles of either, for when there is no voltage to follow */
#define HYSTERESIS 40 /* counts below zero that make the next crossing a real one */
#define TIMER_HZ (F_CPU / 256.0f)

typedef struct {
    int16_t v_before, i[CLAMPS], v_after;
} Set;

typedef struct {
    int32_t sum[SUMS];
    Set last;
    uint16_t ended_at;
    uint8_t crossings;
    bool ended_on_crossing;
} Tally;

static Tally tallies[2];
static Tally *volatile finished;

static void add(int32_t *sum, const Set *set) {
    sum[SUM_SETS] += 1;
    sum[SUM_V] += set->v_before;
    sum[SUM_VV] += (int32_t)set->v_before * set->v_before;
    sum += SUM_CLAMPS;
    for (uint8_t clamp = 0; clamp < CLAMPS; clamp++, sum += SUMS_A_CLAMP) {
        int16_t i = set->i[clamp];
        sum[SUM_I] += i;
        sum[SUM_II] += (int32_t)i * i;
        sum[SUM_I_V_BEFORE] += (int32_t)i * set->v_before;
        sum[SUM_I_V_AFTER] += (int32_t)i * set->v_after;
    }
}

static void finish(const Set *set) {
    static Tally *tally = tallies;
    static bool armed;
    uint16_t now = TCNT1;
    bool crossing = armed && set->v_after >= 0;
    armed = (armed && !crossing) || set->v_after < -HYSTERESIS;
    add(tally->sum, set);
    tally->crossings += crossing;
    if (tally->sum[SUM_SETS] >= (crossing ? MIN_SETS : MAX_SETS)) {
        tally->last = *set;
        tally->ended_at = now;
        tally->ended_on_crossing = crossing;
        finished = tally;
        tally = &tallies[tally == tallies];
    }
}

/* Single conversions: a free-running ADC would apply a change of channel one sample late. */
ISR(ADC_vect) {
    static uint8_t channel;
    static Set set;
    int16_t sample = ADC - ADC_MIDDLE;
    uint8_t sampled = channel;
    channel = channel == CLAMPS ? 0 : channel + 1;
    ADMUX = _BV(REFS0) | channel;
    ADCSRA |= _BV(ADSC);
    uart_poll();
    if (sampled) {
        set.i[sampled - 1] = sample;
    } else {
        set.v_after = sample;
        finish(&set);
        set.v_before = sample;
    }
}

void sampler_start(void) {
    TCCR1A = 0;
    TCCR1B = _BV(CS12);
    DIDR0 = _BV(CLAMPS + 1) - 1;
    ADMUX = _BV(REFS0);
    ADCSRA = _BV(ADEN) | _BV(ADSC) | _BV(ADIE) | _BV(ADPS2) | _BV(ADPS1) | _BV(ADPS0);
    sei();
}

/* A crossing falls inside a set, so the two frames share that set. Whole sets would leave 0.7% of noise. */
bool sampler_take(Frame *frame) {
    static float carried[SUMS];
    static uint16_t began_at;
    static bool began_on_crossing;
    Tally *tally = finished;
    if (!tally || tally != finished) /* a pointer is read a byte at a time */
        return false;
    finished = NULL;

    int32_t last[SUMS] = {0};
    add(last, &tally->last);
    float beyond = tally->ended_on_crossing ? (float)tally->last.v_after / (tally->last.v_after - tally->last.v_before) : 0;
    for (uint8_t n = 0; n < SUMS; n++) {
        float sum = carried[n] + tally->sum[n];
        carried[n] = beyond * last[n];
        frame->mean[n] = (sum - carried[n]) / (n == SUM_SETS ? 1 : frame->mean[SUM_SETS]);
    }
    frame->seconds = (uint16_t)(tally->ended_at - began_at) / TIMER_HZ * frame->mean[SUM_SETS] / tally->sum[SUM_SETS];
    frame->cycles = began_on_crossing && tally->ended_on_crossing ? tally->crossings : 0;
    began_at = tally->ended_at;
    began_on_crossing = tally->ended_on_crossing;
    memset(tally, 0, sizeof *tally);
    return true;
}
