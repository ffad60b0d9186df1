// Etcd runs one member of an etcd cluster, with its default limits, in the current folder.
//
//	etcd NAME CLIENT-URL PEER-URL INITIAL-CLUSTER
package main

import (
	"log"
	"os"

	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/embed"
)

func main() {
	config := embed.NewConfig()
	config.Name, config.Dir, config.InitialCluster = os.Args[1], "etcd", os.Args[4]
	config.ListenClientUrls, config.ListenPeerUrls = types.MustNewURLs(os.Args[2:3]), types.MustNewURLs(os.Args[3:4])
	config.AdvertiseClientUrls, config.AdvertisePeerUrls = config.ListenClientUrls, config.ListenPeerUrls
	etcd, err := embed.StartEtcd(config)
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(<-etcd.Err())
}
