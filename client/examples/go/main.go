// Builds, evaluates and downloads a network with generated stubs.
//
//	go run . HOST:PORT FILE
package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	pb "simplexnet-example/gen/simplexnet/v1"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: go run . HOST:PORT FILE")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, address, path string) error {
	// Without TLS, a proxy from https_proxy could read every call.
	connection, err := grpc.NewClient(address, grpc.WithNoProxy(),
		grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer connection.Close()
	service := pb.NewNetworkServiceClient(connection)

	box := &pb.Box{Axes: []*pb.Axis{{Name: "x", Lower: 0, Upper: 3}, {Name: "y", Lower: -1, Upper: 1}}}
	built, err := service.BuildNetwork(ctx, &pb.BuildNetworkRequest{
		Formula: "sin(x)*y", Domain: &pb.BuildNetworkRequest_Box{Box: box}, Tolerance: 1e-3})
	if err != nil {
		return err
	}
	id := built.Network.Id
	fmt.Println("id", id)
	fmt.Println("bound", built.Network.ErrorBound)

	reply, err := service.Evaluate(ctx, &pb.EvaluateRequest{NetworkId: id, Points: []float64{1, 0.5, 2, -1}})
	if err != nil {
		return err
	}
	fmt.Println("values", reply.Values[0], reply.Values[1])

	weights, err := download(ctx, service, id)
	if err != nil {
		return err
	}
	return os.WriteFile(path, weights, 0o666)
}

func download(ctx context.Context, service pb.NetworkServiceClient, id string) ([]byte, error) {
	stream, err := service.DownloadWeights(ctx, &pb.DownloadWeightsRequest{NetworkId: id})
	if err != nil {
		return nil, err
	}
	description, err := stream.Recv()
	if err != nil {
		return nil, err
	}
	var weights []byte
	for {
		chunk, err := stream.Recv()
		if err == io.EOF {
			break
		} else if err != nil {
			return nil, err
		}
		weights = append(weights, chunk.Data...)
	}
	if fmt.Sprintf("%x", sha256.Sum256(weights)) != description.Sha256 {
		return nil, errors.New("the download is damaged")
	}
	return weights, nil
}
