// Package nexmark generates the events of the Nexmark benchmark, an online
// auction, and compares what engines make of them.
package nexmark

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"math/bits"
	"math/rand/v2"
	"strconv"
)

// The values of event_type.
const (
	person = iota
	auction
	bid
)

const (
	// Each round of events has one person, then auctions, then bids.
	auctionsPerRound, round = 3, 50

	// startMillis is 2025-03-10T06:58:00Z. The hour changes two minutes in, and q14's answer with it.
	startMillis     = 1741589880000
	eventsPerSecond = 10_000

	firstID       = 1000
	activePeople  = 1000
	openAuctions  = 100
	idLead        = 10  // an event may name someone or something that is yet to come
	hotRun        = 100 // the first of each hundred people or auctions is the hot one
	otherChannels = 10_000

	// The mean size of an event's values, which its field named extra makes up.
	personBytes, auctionBytes, bidBytes = 200, 500, 100

	sideRows = 10_000
)

var (
	hotChannels = []string{"Google", "Facebook", "Baidu", "Apple"}
	firstNames  = []string{"Ada", "Bruno", "Chen", "Dara", "Emil", "Farah", "Goran", "Hana", "Ivo", "Jun", "Kemi"}
	lastNames   = []string{"Alder", "Birch", "Cedar", "Elm", "Hazel", "Larch", "Maple", "Rowan", "Willow"}
	cities      = []string{"Tucson", "Fresno", "Oakland", "Nampa", "Eugene", "Salem", "Tacoma", "Spokane", "Casper", "Laramie"}
	states      = []string{"AZ", "CA", "ID", "OR", "WA", "WY"}
)

// A Stream is a repeatable sequence of events, in order of time. A shorter one is a prefix of a longer.
type Stream struct {
	Seed   uint64
	Events int
}

// An event is being written. It has its own random numbers, so it needs none of those before it.
type event struct {
	text   []byte
	random rand.PCG
	// The newest person and auction so far, counted from 0.
	person, auction int
}

// AppendEvent appends the i'th event as JSON. Events with the same route belong
// in the same partition, which keeps the bids of an auction in order.
func (s Stream) AppendEvent(b []byte, i int) (text []byte, route uint64) {
	place := i % round
	e := event{text: b, person: i / round, auction: i/round*auctionsPerRound + min(place, auctionsPerRound) - 1}
	e.random.Seed(s.Seed, uint64(i)*0x9e3779b97f4a7c15)
	millis := startMillis + i*1000/eventsPerSecond
	var id int
	switch {
	case place == 0:
		e.open(person, "person", millis)
		id = e.addPerson()
	case place <= auctionsPerRound:
		e.open(auction, "auction", millis)
		id = e.addAuction(millis)
	default:
		e.open(bid, "bid", millis)
		id = e.addBid()
	}
	return append(e.text, "}}"...), uint64(id) * 0x9e3779b97f4a7c15 >> 40
}

func (e *event) open(kind int, name string, millis int) {
	e.number(`{"event_type":`, kind)
	e.number(`,"ts":`, millis)
	e.add(`,"`, name, `":{`)
}

func (e *event) addPerson() (id int) {
	e.number(`"id":`, firstID+e.person)
	start := len(e.text)
	e.add(`,"name":"`, e.pick(firstNames), " ", e.pick(lastNames), `","email":"`)
	e.letters(3 + e.below(5))
	e.add("@")
	e.letters(3 + e.below(3))
	e.add(`.example","credit_card":"`)
	e.text = fmt.Appendf(e.text, "%04d %04d %04d %04d", e.below(1e4), e.below(1e4), e.below(1e4), e.below(1e4))
	e.add(`","city":"`, e.pick(cities), `","state":"`, e.pick(states), `"`)
	const names = len(`,"name":"","email":"","credit_card":"","city":"","state":""`)
	e.pad(personBytes - 8 - (len(e.text) - start - names))
	return e.person
}

func (e *event) addAuction(millis int) (id int) {
	item, description, price := 3+e.below(18), 3+e.below(98), e.price()
	seller := e.person / hotRun * hotRun
	if e.below(4) == 0 {
		seller = e.recent(e.person, activePeople)
	}
	// On average an auction lasts until openAuctions more have begun.
	const meanMillis = openAuctions * round * 1000 / auctionsPerRound / eventsPerSecond
	e.number(`"id":`, firstID+e.auction)
	e.add(`,"item_name":"`)
	e.letters(item)
	e.add(`","description":"`)
	e.letters(description)
	e.number(`","initial_bid":`, price)
	e.number(`,"reserve":`, price+e.price())
	e.number(`,"expires":`, millis+1+e.below(2*meanMillis))
	e.number(`,"seller":`, firstID+seller)
	e.number(`,"category":`, 10+e.below(5))
	e.pad(auctionBytes - 6*8 - item - description)
	return e.auction
}

func (e *event) addBid() (auction int) {
	auction, bidder := e.auction/hotRun*hotRun, e.person/hotRun*hotRun+1
	if e.below(2) == 0 {
		auction = e.recent(e.auction, openAuctions)
	}
	if e.below(4) == 0 {
		bidder = e.recent(e.person, activePeople)
	}
	e.number(`"auction":`, firstID+auction)
	e.number(`,"bidder":`, firstID+bidder)
	e.number(`,"price":`, e.price())
	if e.below(2) == 0 {
		channel := e.below(len(hotChannels))
		e.add(`,"channel":"`, hotChannels[channel])
		e.addURL(otherChannels+channel, false)
	} else {
		channel := e.below(otherChannels)
		e.number(`,"channel":"channel-`, channel)
		e.addURL(channel, channel%10 != 0)
	}
	e.pad(bidBytes - 4*8)
	return auction
}

// addURL writes the one address that a channel has.
func (e *event) addURL(channel int, withID bool) {
	own := e.random
	e.random.Seed(uint64(channel), 0)
	e.add(`","url":"https://www.auction.example`)
	for range 3 {
		e.add("/")
		e.letters(3 + e.below(3))
	}
	e.add("/item.htm?query=1")
	if withID {
		e.number("&channel_id=", int(bits.Reverse32(uint32(channel))>>1))
	}
	e.add(`"`)
	e.random = own
}

// recent is one of the last few up to newest, or of the next idLead.
func (e *event) recent(newest, few int) int {
	oldest := max(newest+1-few, 0)
	return oldest + e.below(newest+1-oldest+idLead)
}

// price is in cents, from a dollar to a million, and uniform in its logarithm.
func (e *event) price() int {
	return int(math.Round(100 * math.Pow(10, 6*float64(e.below(1<<40))/(1<<40))))
}

// pad adds the field extra, within a fifth of the mean length.
func (e *event) pad(mean int) {
	e.add(`,"extra":"`)
	e.letters(mean - mean/5 + e.below(2*(mean/5)+1))
	e.add(`"`)
}

func (e *event) letters(n int) {
	var random uint64
	for i := range n {
		if i%8 == 0 {
			random = e.random.Uint64()
		}
		var letter uint64
		letter, random = bits.Mul64(random, 26)
		e.text = append(e.text, 'a'+byte(letter))
	}
}

func (e *event) below(n int) int {
	high, _ := bits.Mul64(e.random.Uint64(), uint64(n))
	return int(high)
}

func (e *event) pick(from []string) string { return from[e.below(len(from))] }

func (e *event) add(parts ...string) {
	for _, part := range parts {
		e.text = append(e.text, part...)
	}
}

func (e *event) number(before string, n int) {
	e.text = strconv.AppendInt(append(e.text, before...), int64(n), 10)
}

// WriteLines writes the whole stream as JSON lines.
func (s Stream) WriteLines(w io.Writer) error {
	out := bufio.NewWriterSize(w, 1<<20)
	for i := range s.Events {
		line, _ := s.AppendEvent(out.AvailableBuffer(), i)
		if _, err := out.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	return out.Flush()
}

// SideInput is the table that q13 looks bids up in, as CSV with a header.
func SideInput() []byte {
	text := []byte("id,label\n")
	for id := range sideRows {
		text = fmt.Appendf(text, "%d,label-%[1]d\n", id)
	}
	return text
}
