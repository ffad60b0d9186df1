// SQLite translated from C, which keeps its data in memory that it maps and its pointers in integers.
package main

import (
	"database/sql"
	"fmt"
	"log"

	_ "modernc.org/sqlite"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	db := must(sql.Open("sqlite", ":memory:"))
	db.SetMaxOpenConns(1) // each connection would have a database of its own
	must(db.Exec(`create table sales (id integer primary key, shop text, amount integer); create index by_shop on sales (shop)`))
	for round := range 20 {
		tx := must(db.Begin())
		for i := range 500 {
			must(tx.Exec(`insert into sales (shop, amount) values (?, ?)`, fmt.Sprint("shop", i*round%37), i*i%1009))
		}
		if err := tx.Commit(); err != nil {
			log.Fatal(err)
		}
		var shop string
		var total int
		if err := db.QueryRow(`select shop, sum(amount) from sales group by 1 order by 2, 1 limit 1`).Scan(&shop, &total); err != nil {
			log.Fatal(err)
		}
		fmt.Println(round, shop, total)
	}
}
