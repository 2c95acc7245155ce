"""The compiled heart of the simulator: it carries a rule's steps over a range of agents in some runs.

A step has two halves. In the first, pairs are drawn and each speaker's state goes into the mail. In
the second, listeners take in their mail, and then some agents observe. Agents that are spread over
actors swap mail between the halves. The rule is called through pointers, on batches of agents, so
this is compiled once for all rules.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.rules.rule import SCRATCH_ROWS, Batch, Step
from agents.swarm.chance import NOISE_BITS, below, counted, draw, fraction, scrambled, toss
from cis.compiled import (
    Flags,
    Floats,
    Indices,
    Ints,
    allocating_kernel,
    allocating_routine,
    count_bits,
    expanded,
    inlined,
    kernel,
    lowest_bit,
    routine,
)

SOUND, SILENT, ZEALOT, BABBLER = range(4)  # the last two never change their minds
_PAIRING, _LOSS, _BABBLE, _HEARING, _WHO_OBSERVES, _OBSERVING = range(6)  # what a step's randomness is for
LANES = 32  # a batch is a multiple of this wide
_AT_ONCE = 4
_TRIES = 4  # at finding a neighbour that is still free


class World(NamedTuple):
    agents: int
    pairs: int
    evidence_rate: float
    noise: float
    message_loss: float
    silent_from: int
    qualities: Floats
    quantiles: NDArray[np.float32]
    parameters: Floats
    babble: Floats  # random states, for babblers to send
    first_neighbour: Ints  # empty when everyone can meet everyone
    neighbours: Indices


class Crowd(NamedTuple):
    """The agents `first` and up, in each of some runs. An agent's *place* is run * size + agent - first."""

    first: int
    size: int
    keys: Ints  # [run]
    state: Floats  # [place]
    favourite: Indices  # [place]: the option that it favours above all others, else the number of options
    backing: Indices  # [option or none, run]: how many sound agents favour it; the last row is only a sink
    kind: Flags  # [run, agent], for all agents; empty if all are sound
    deck: Indices  # [run]: all the agents, shuffled a little at each step
    met_at: Indices  # [run, agent]: the last step in which it was paired, kept only on a network


class Mail(NamedTuple):
    """Each run has two slots for each pair. An empty slot has -1 for both speaker and listener."""

    speaker: Indices  # [run, slot]
    listener: Indices
    state: Floats  # [slot], counted through all runs


class Errands(NamedTuple):
    """The agents that are to hear, or to observe."""

    place: Ints
    bits: Ints  # not yet scrambled
    slot: Ints  # of what each one hears, counted through all runs
    coins: tuple[
        Ints, Ints, Ints, Ints
    ]  # the agents that can observe, as bits that line up with their numbers; and scratch
    bench: Floats  # room for the arrays of one batch
    options: Ints  # and for its choices


@inlined
def _key(crowd: Crowd, run: int, step: int, purpose: int) -> int:
    return draw(crowd.keys[run], 8 * step + purpose)


@inlined
def _kind(crowd: Crowd, run: int, agent: int) -> int:
    return int(crowd.kind[run, agent]) if len(crowd.kind) else SOUND


@inlined
def _deal(deck: Indices, dealt: int, bits: int) -> int:
    other = dealt + below(bits, len(deck) - dealt)
    deck[dealt], deck[other] = deck[other], deck[dealt]
    return int(deck[dealt])


@inlined
def _pair_up(world: World, crowd: Crowd, run: int, step: int, key: int, speaker: Indices) -> None:
    """Draw pairs that do not overlap. A network may yield fewer than were asked for."""
    deck, filled = crowd.deck[run], 0
    if not len(world.first_neighbour):
        for dealt in range(len(speaker)):
            speaker[dealt] = _deal(deck, dealt, draw(key, dealt))
        return
    met_at = crowd.met_at[run]
    for dealt in range(world.agents):
        if filled == len(speaker):
            return
        bits = draw(key, dealt)
        one = _deal(deck, dealt, bits)
        begin, end = world.first_neighbour[one], world.first_neighbour[one + 1]
        for attempt in range(_TRIES if begin < end and met_at[one] != step else 0):
            other = world.neighbours[begin + below(draw(bits, attempt), end - begin)]
            if met_at[other] != step:
                met_at[one] = met_at[other] = step
                speaker[filled], speaker[filled + 1] = one, other
                filled += 2
                break
    for slot in range(filled, len(speaker)):
        speaker[slot] = -1


@routine
def _speak(world: World, crowd: Crowd, mail: Mail, step: int) -> None:
    speakers, listeners, letters, state = mail.speaker, mail.listener, mail.state, crowd.state
    for run in range(len(crowd.keys)):
        _pair_up(world, crowd, run, step, _key(crowd, run, step, _PAIRING), speakers[run])
        for slot in range(2 * world.pairs):
            listeners[run, slot] = speakers[run, slot ^ 1]
        for slot in range(2 * world.pairs):
            speaker, listener = speakers[run, slot], listeners[run, slot]
            if speaker < 0:
                continue
            kind = _kind(crowd, run, speaker)
            is_lost = (
                world.message_loss > 0
                and fraction(draw(_key(crowd, run, step, _LOSS), speaker), 0) < world.message_loss
            )
            if is_lost or (kind == SILENT and step >= world.silent_from) or _kind(crowd, run, listener) >= ZEALOT:
                speakers[run, slot] = listeners[run, slot] = -1
            elif 0 <= speaker - crowd.first < crowd.size:
                if kind == BABBLER:
                    pick = below(draw(_key(crowd, run, step, _BABBLE), speaker), len(world.babble))
                    for row in range(state.shape[1]):
                        letters[run * 2 * world.pairs + slot, row] = world.babble[pick, row]
                else:
                    place = run * crowd.size + speaker - crowd.first
                    for row in range(state.shape[1]):
                        letters[run * 2 * world.pairs + slot, row] = state[place, row]


@routine
def _list_listeners(world: World, crowd: Crowd, mail: Mail, step: int, errands: Errands) -> int:
    count = 0
    for run in range(len(crowd.keys)):
        key = _key(crowd, run, step, _HEARING)
        for slot in range(2 * world.pairs):
            agent = mail.listener[run, slot]
            errands.place[count] = run * crowd.size + agent - crowd.first
            errands.bits[count], errands.slot[count] = counted(key, agent), run * 2 * world.pairs + slot
            count += (agent >= crowd.first) & (agent < crowd.first + crowd.size)
    return count


@routine
def _list_observers(world: World, crowd: Crowd, step: int, errands: Errands) -> int:
    runs, (able, keys, undecided, heads) = len(crowd.keys), errands.coins
    words, first_word = len(able) // runs, crowd.first >> 6
    for run in range(runs):
        key = _key(crowd, run, step, _WHO_OBSERVES)
        for word in range(words):
            keys[run * words + word] = draw(key, first_word + word)
            undecided[run * words + word] = able[run * words + word]
    toss(keys, world.evidence_rate, undecided, heads)

    count = 0
    for run in range(runs):
        key, offset = _key(crowd, run, step, _OBSERVING), run * crowd.size - crowd.first
        for word in range(words):
            observers, end = heads[run * words + word], count + count_bits(heads[run * words + word])
            # Writing a few more than there are spares the processor from guessing how many there are.
            while True:
                for errand in range(count, count + _AT_ONCE):
                    agent = 64 * (first_word + word) + lowest_bit(observers)
                    observers &= observers - 1
                    errands.place[np.uint64(errand)], errands.bits[np.uint64(errand)] = (
                        offset + agent,
                        counted(key, agent),
                    )
                count += _AT_ONCE
                if count >= end:
                    break
            count = end
    return count


@routine
def _collect(rows: Floats, chosen: Ints, batch: Floats) -> None:
    """The chosen rows become the columns of a batch. Two values a pass halve the reads of `chosen`."""
    last = rows.shape[1] - 1
    for row in range(0, last, 2):
        for agent in range(len(chosen)):
            values = rows[np.uint64(chosen[agent])]
            batch[row, agent], batch[row + 1, agent] = values[np.uint64(row)], values[np.uint64(row + 1)]
    for agent in range(0 if last & 1 else len(chosen)):
        batch[last, agent] = rows[np.uint64(chosen[agent]), last]


@routine
def _put_back(rows: Floats, chosen: Ints, batch: Floats) -> None:
    last = rows.shape[1] - 1
    for row in range(0, last, 2):
        for agent in range(len(chosen)):
            values = rows[np.uint64(chosen[agent])]
            values[np.uint64(row)], values[np.uint64(row + 1)] = batch[row, agent], batch[row + 1, agent]
    for agent in range(0 if last & 1 else len(chosen)):
        rows[np.uint64(chosen[agent]), last] = batch[last, agent]


@routine
def _change_favourite(crowd: Crowd, place: int, favourite: int) -> None:
    run, agent = divmod(place, crowd.size)
    if _kind(crowd, run, crowd.first + agent) == SOUND:
        crowd.backing[crowd.favourite[place], run] -= 1
        crowd.backing[favourite, run] += 1
    crowd.favourite[place] = favourite


@inlined
def _note_favourites(crowd: Crowd, state: Floats, places: Ints, highest: Floats, favourite: Ints) -> None:
    options = len(crowd.backing) - 1
    for agent in range(len(highest)):
        highest[agent], favourite[agent] = state[0, agent], 0
    for option in range(1, options):
        for agent in range(len(highest)):
            value, leading, leader = state[option, agent], highest[agent], favourite[agent]
            favourite[agent] = option if value > leading else options if value == leading else leader
            highest[agent] = value if value > leading else leading
    for agent in range(len(places)):
        if favourite[agent] != crowd.favourite[np.uint64(places[agent])]:
            _change_favourite(crowd, places[agent], favourite[agent])


@inlined
def _measure(world: World, bits: Ints, batch: Batch) -> None:
    is_astray: np.bool_ = np.False_
    for agent in range(len(bits)):
        is_astray |= np.uint64(batch.option[agent]) >= np.uint64(batch.options)
    if is_astray:
        raise IndexError("the rule chose an option that does not exist")
    for agent in range(len(bits)):
        noise = world.noise * world.quantiles[np.uint64(bits[agent] & (1 << NOISE_BITS) - 1)]
        batch.quality[agent] = world.qualities[np.uint64(batch.option[agent])] + noise
    for agent in range(len(bits)):
        quality = batch.quality[agent]
        batch.quality[agent] = 0.0 if quality < 0 else 1.0 if quality > 1 else quality


@expanded
def _shelf(bench: Floats, top: int, height: int, width: int) -> Floats:
    return bench[top * width : (top + height) * width].reshape(height, width)


@routine
def _run_errands(
    world: World,
    crowd: Crowd,
    letters: Floats,
    errands: Errands,
    total: int,
    task: int,
    choose: Step,
    observe: Step,
    hear: Step,
) -> None:
    """In batches that fit the fastest cache. The last is padded with copies, to a width that vector loops divide."""
    rows, bench, most = crowd.state.shape[1], errands.bench, len(errands.options)
    for spare in range(total, total + LANES):
        errands.place[spare], errands.slot[spare] = errands.place[0] if total else 0, errands.slot[0] if total else 0
    for begin in range(0, total, most):
        count = min(most, total - begin)
        width = -(-count // LANES) * LANES
        places, bits = errands.place[begin : begin + width], errands.bits[begin : begin + width]
        state, heard = _shelf(bench, 0, rows, width), _shelf(bench, rows, rows, width)
        luck, scratch = _shelf(bench, 2 * rows, 2, width), _shelf(bench, 2 * rows + 2, SCRATCH_ROWS + 1, width)
        batch = Batch(
            len(world.qualities), world.parameters, luck, errands.options[:width], scratch[-1], heard, scratch[:-1]
        )

        _collect(crowd.state, places, state)
        for agent in range(width):
            bits[agent] = scrambled(bits[agent])
            luck[0, agent], luck[1, agent] = fraction(bits[agent], 0), fraction(bits[agent], 1)
        if task == _HEARING:
            _collect(letters, errands.slot[begin : begin + width], heard)
            hear(state, batch)
        else:
            choose(state, batch)
            _measure(world, bits, batch)
            observe(state, batch)
        _put_back(crowd.state, places[:count], state)
        _note_favourites(crowd, state, places[:count], scratch[0], batch.option)


@kernel
def advance(
    world: World,
    crowd: Crowd,
    mail: Mail,
    errands: Errands,
    halves: tuple[int, int],
    history: Indices,
    choose: Step,
    observe: Step,
    hear: Step,
) -> None:
    """Run the half steps in a range. Step s, from 1, is the halves 2s and 2s + 1; `history` gets each one's backing."""
    for half in range(halves[0], halves[1]):
        step = half >> 1
        if not half & 1:
            _speak(world, crowd, mail, step)
            continue
        for task in (_HEARING, _OBSERVING):
            total = (
                _list_listeners(world, crowd, mail, step, errands)
                if task == _HEARING
                else _list_observers(world, crowd, step, errands)
            )
            _run_errands(world, crowd, mail.state, errands, total, task, choose, observe, hear)
        for option in range(len(crowd.backing)):
            for run in range(len(crowd.keys)):
                history[step - (halves[0] >> 1), option, run] = crowd.backing[option, run]


@allocating_kernel
def count_backing(crowd: Crowd) -> None:
    """Note the favourites of a crowd that has none yet."""
    for begin in range(0, len(crowd.state), 256):
        places = np.arange(begin, min(begin + 256, len(crowd.state)))
        state = np.empty((crowd.state.shape[1], len(places)))
        _collect(crowd.state, places, state)
        _note_favourites(crowd, state, places, np.empty(len(places)), np.empty_like(places))


@allocating_routine
def _group_by_peer(near: Indices, far: Indices, agents: int, shard: int, shards: int) -> tuple[Ints, Ints]:
    peers, ends = np.empty(len(near), np.int64), np.zeros(shards + 2, np.int64)
    begin, end = -(-agents * shard // shards), -(-agents * (shard + 1) // shards)
    slots, count = np.empty(len(near) + 1, np.int64), 0
    for slot in range(len(near)):
        slots[count] = slot
        count += (near[slot] >= begin) & (near[slot] < end) & ((far[slot] < begin) | (far[slot] >= end))
    for place in range(count):
        peers[place] = far[slots[place]] * shards // agents
        ends[peers[place] + 2] += 1
    ends, grouped = ends.cumsum(), np.empty(count, np.int64)
    for place in range(count):
        grouped[ends[peers[place] + 1]] = slots[place]
        ends[peers[place] + 1] += 1
    return grouped, ends[:-1]


@allocating_kernel
def sort_mail(mail: Mail, agents: int, shard: int, shards: int) -> tuple[tuple[Ints, Ints], tuple[Ints, Ints]]:
    """The slots that leave a shard, and those that come to it: each by peer, with where each peer's begin."""
    speakers, listeners = mail.speaker.reshape(-1), mail.listener.reshape(-1)
    return _group_by_peer(speakers, listeners, agents, shard, shards), _group_by_peer(
        listeners, speakers, agents, shard, shards
    )


@allocating_kernel
def fingerprint(crowd: Crowd) -> Ints:
    """For each run, a sum over its agents of a hash of each one's number and state. Sums over parts add up."""
    words, sums = crowd.state.view(np.int64), np.zeros(len(crowd.keys), np.int64)
    for run in range(len(crowd.keys)):
        for agent in range(crowd.size):
            bits = crowd.first + agent
            for word in words[run * crowd.size + agent]:
                bits = draw(draw(bits, 0), word)
            sums[run] += bits
    return sums
