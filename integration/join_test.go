//go:build unix

package integration

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const joinScript = `SET idle = 'off'; SET timestamp = 'ts';
	CREATE STREAM $orders (id BIGINT, account BIGINT, ts TIMESTAMP);
	CREATE STREAM $payments (id BIGINT, account BIGINT, ts TIMESTAMP);
	INSERT INTO $paid SELECT o.id AS "order", p.id AS payment FROM $orders o FULL JOIN $payments p
		ON o.account = p.account AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '1' SECOND;`

// trade is an order or a payment. Its partition has nothing to do with its account, which is NULL if it is 0.
type trade struct {
	id, account int
	at          time.Time
}

func (w *world) nextTrades(topic string, partitions int, all *[]trade) (records []*kgo.Record) {
	for range 150 {
		id := len(*all)
		x := trade{id, rand.N(60), epoch.Add(time.Duration(20*id+10*rand.N(150)) * time.Millisecond)}
		account := fmt.Sprint(x.account)
		if *all = append(*all, x); x.account == 0 {
			account = "null"
		}
		records = append(records, w.record(topic, rand.N(partitions), fmt.Sprintf(`{"id":%d,"account":%s,"ts":%q}`, id, account, stamp(x.at))))
	}
	return records
}

func wantPaid(orders, payments []trade) (rows []string) {
	used := map[int]bool{}
	for _, o := range orders {
		before := len(rows)
		for _, p := range payments {
			if after := p.at.Sub(o.at); o.account == p.account && o.account != 0 && after >= 0 && after <= time.Second {
				rows, used[p.id] = append(rows, fmt.Sprintf(`{"order":%d,"payment":%d}`, o.id, p.id)), true
			}
		}
		if len(rows) == before {
			rows = append(rows, fmt.Sprintf(`{"order":%d,"payment":null}`, o.id))
		}
	}
	for _, p := range payments {
		if !used[p.id] {
			rows = append(rows, fmt.Sprintf(`{"order":null,"payment":%d}`, p.id))
		}
	}
	return rows
}

func TestKillsDuringAJoinOfUnequalTopicsLoseAndDoubleNothing(t *testing.T) {
	w := newWorld(t)
	w.create("$orders", 2)
	w.create("$payments", 5)
	var orders, payments []trade
	feed := func() {
		w.produce(append(w.nextTrades("$orders", 2, &orders), w.nextTrades("$payments", 5, &payments)...)...)
	}
	for range 5 {
		// The first kill of each round comes at work, and the second somewhere in the recovery from it.
		feed()
		p, started := w.start(checkpointOften+joinScript), time.Now()
		p.commits("$paid", "$orders")
		p.commits("$paid", "$payments")
		recovery := time.Since(started)
		feed()
		time.Sleep(rand.N(100 * time.Millisecond))
		p.kill()
		p = w.start(checkpointOften + joinScript)
		time.Sleep(rand.N(min(recovery, time.Second)))
		p.kill()
	}
	if len(w.rows("$paid")) == 0 {
		t.Error("no row was written between the kills")
	}
	w.finish(joinScript)
	w.holds("$paid", wantPaid(orders, payments))
}
