#!/bin/sh
# One SeaweedFS server with the bucket `networks`, for AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
#   s3.sh [check]
set -eu
: "${AWS_ACCESS_KEY_ID:?}" "${AWS_SECRET_ACCESS_KEY:?}"
# Docker passes the host's proxy to containers, and every call here is to loopback.
export no_proxy='*'

# Succeeds once the bucket takes a write.
if [ "${1:-}" = check ]; then
  printf 'user = "%s:%s"\n' "$AWS_ACCESS_KEY_ID" "$AWS_SECRET_ACCESS_KEY" |
    curl --config - --fail --silent --show-error --aws-sigv4 aws:amz:us-east-1:s3 \
      --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' --request PUT --data ready \
      http://127.0.0.1:8333/networks/ready
  exit
fi

prepare() {
  until curl --fail --silent --output /dev/null http://127.0.0.1:8888/; do sleep 1; done
  weed shell -master=127.0.0.1:9333 <<END
fs.configure -locationPrefix=/buckets/ -fsync -apply
s3.bucket.create -name networks
END
}
prepare &

# Only the S3 port checks keys, so the others stay on loopback.
exec weed server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.peers=none \
  -master.telemetry=false -master.volumeSizeLimitMB=1024 -volume.max=100 -volume.preStopSeconds=0 \
  -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
