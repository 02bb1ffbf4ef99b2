/* aws.h - AWS Batch's API, on the daemon's HTTP port. docs/aws-batch.md says what is translated. */
#pragma once

#include "server/http/exchange.h"

HttpFrontEnd aws_serve;
