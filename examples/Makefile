# Each target runs the example in the folder of its name.
.PHONY: help traffic video words payments devices embed test build

WEIR ?= $(abspath ../bin/weir)
# Generated data goes here.
DATA ?= $(abspath ../bin/examples)
# The empty --brokers keeps an example off any cluster that WEIR_BROKERS or the config file names.
RUN = "$(WEIR)" run --brokers= --output table

help:
	@echo 'Give one of: traffic video words payments devices embed test'

build:
ifeq ($(origin WEIR),file)
	$(MAKE) -C .. build
endif

traffic: build
	go run ./traffic -dir "$(DATA)/traffic"
	cd "$(DATA)/traffic" && $(RUN) "$(CURDIR)/traffic/traffic.sql" --input sightings=sightings.jsonl

video: build
	go run ./video -weir "$(WEIR)"

words: build
	go run ./words | $(RUN) words/words.sql --input words=-

payments: build
	cd payments && $(RUN) payments.sql --input orders=orders.jsonl --input payments=payments.jsonl

devices: build
	go run ./devices -weir "$(WEIR)"

embed:
	go run ./embed

test: build
	"$(WEIR)" test
