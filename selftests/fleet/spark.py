# SPDX-License-Identifier: GPL-2.0
"""Runs the SQL on standard input on two Spark executors, and prints rows as duckdb.cjs does."""
import os
import re
import sys

os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost",
                  SPARK_SCALA_VERSION="2.13", PYSPARK_PYTHON=sys.executable,
                  JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")

from pyspark.sql import SparkSession

SETTINGS = {
    "spark.master": "local-cluster[2,1,1024]",
    "spark.driver.host": "localhost",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.master.rest.enabled": "false",
    # Start once both executors are there, however slow the machine.
    "spark.cores.max": "2",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "600s",
    "spark.network.timeout": "900s",
    "spark.worker.timeout": "900",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.sources.parallelPartitionDiscovery.threshold": "1000",
}


def show(value):
    if value is None:
        return "NULL"
    return re.sub(r"\.0$", "", str(value))


spark = SparkSession.builder.config(map=SETTINGS).getOrCreate()
for statement in re.sub(r"--.*", "", sys.stdin.read()).split(";"):
    if statement.strip():
        for row in spark.sql(statement).collect():
            print("|".join(map(show, row)), flush=True)
executors = spark.sparkContext._jsc.sc().statusTracker().getExecutorInfos()
# The driver is in that list too.
print(f"executors: {len(executors) - 1}")
spark.stop()
