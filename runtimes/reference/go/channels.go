package main

import (
	"sync"
	"sync/atomic"
)

// A partner answers each number with the next.
type partner struct{ ping, pong chan int }

func startPartner() partner {
	p := partner{make(chan int, 1), make(chan int, 1)}
	go func() {
		for ball := range p.ping {
			p.pong <- ball + 1
		}
	}()
	return p
}

func (p partner) exchange(ball int) int {
	p.ping <- ball
	return <-p.pong
}

func pingpong(h *harness) slice {
	partners := make([]partner, h.paramOr("pairs", 1))
	for i := range partners {
		partners[i] = startPartner()
	}
	play := func(i, trips int) {
		ball := 0
		for range trips {
			ball = partners[i].exchange(ball)
		}
		if ball != trips {
			h.fail("wrong", "%d round trips counted to %d", trips, ball)
		}
	}
	return func(ops int) int {
		if len(partners) > 1 {
			return inShares(len(partners), ops, play)
		}
		play(0, ops)
		return ops
	}
}

func mutex(h *harness) slice {
	contenders, parks := h.param("contenders"), h.arguments["hold"] == "exchange"
	p := startPartner()
	return func(ops int) int {
		var lock sync.Mutex
		count := 0
		turns := inShares(contenders, ops, func(_, share int) {
			for range share {
				lock.Lock()
				if parks {
					count = p.exchange(count)
				} else {
					count++
				}
				lock.Unlock()
			}
		})
		if count != turns {
			h.fail("wrong", "%d turns counted to %d", turns, count)
		}
		return count
	}
}

func fanIn(h *harness) slice {
	producers, capacity := h.param("producers"), h.param("capacity")
	return func(ops int) int {
		queue := make(chan int, capacity)
		share := shareOf(ops, producers)
		for i := range producers {
			go func() {
				for number := range share {
					queue <- i*share + number
				}
			}()
		}
		sum := 0
		for range share * producers {
			sum += <-queue
		}
		checkSum(h, sum, share*producers)
		return share * producers
	}
}

func fanOut(h *harness) slice {
	consumers, capacity := h.param("consumers"), h.param("capacity")
	return func(ops int) int {
		queue := make(chan int, capacity)
		var total atomic.Int64
		var group sync.WaitGroup
		group.Add(consumers)
		for range consumers {
			go func() {
				defer group.Done()
				sum := 0
				for number := range queue {
					sum += number
				}
				total.Add(int64(sum))
			}()
		}
		for number := range ops {
			queue <- number
		}
		close(queue)
		group.Wait()
		checkSum(h, int(total.Load()), ops)
		return ops
	}
}

// checkSum holds sum to that of the numbers below count.
func checkSum(h *harness, sum, count int) {
	if sum != count*(count-1)/2 {
		h.fail("wrong", "a message was lost, changed or delivered twice")
	}
}
